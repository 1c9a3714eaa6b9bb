"""The model never works from stale code, and is not sent the same code twice."""

import os

import pytest

from harness.records.events import FileChanged, Told, TurnEnded
from harness.session.protocol import Notice, Status
from tests.support.driver import Scripted, numbered, running
from tests.support.providers import call, say

pytestmark = pytest.mark.usefixtures("no_indexer")


def change(path, old, new):
    """As a user's editor might: the same size and modification time, where the texts are equally long."""
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def module(root):
    (path := root / "auth.py").write_text(numbered("auth", 200))
    return path


def pins(status):
    return [row.title for row in status.manifest.rows if row.kind == "pin" and row.state == "live"]


async def test_a_change_is_appended_once_as_a_diff(root, module):
    async with running(root, model := Scripted(call("read", path="auth.py", offset=10, limit=20))) as app:
        await app.send("Look at it.")
        for number in range(30):
            module.write_text(numbered("auth", 200).replace("auth_15 = compute", f"auth_15 = v{number:06}"))
        await app.send("ok")
        await app.send("ok")
    assert len(app.all(FileChanged)) == 1
    assert model.texts[-1].count("+auth_15 = v000029") == 1
    assert model.texts[-1].startswith(model.texts[-3])


async def test_a_change_with_the_same_size_and_time_is_seen_and_a_touch_is_not(root, module):
    async with running(root, model := Scripted(call("read", path="auth.py"))) as app:
        await app.send("Look at it.")
        module.touch()
        await app.send("ok")
        assert not app.all(FileChanged)
        change(module, "auth_15 = compute", "auth_15 = COMPUTE")
        await app.send("ok")
    assert "auth_15 = COMPUTE" in model.texts[-1]


async def test_a_rewrite_replaces_the_old_text(root, module):
    async with running(root, model := Scripted(call("read", path="auth.py"))) as app:
        await app.send("Look at it.")
        module.write_text(numbered("fresh", 200))
        await app.send("ok")
    assert "auth_77 =" not in model.texts[-1]
    assert model.texts[-1].count("fresh_77 =") == 1


@pytest.mark.parametrize(
    "command",
    [
        "grep -rn auth_15 .",
        "sed -n 10,20p auth.py",
        "cat -n auth.py | head -20",
        "cd sub && head -20 ../*.py",
        "grep -rh auth_15 .",
    ],
)
async def test_lines_that_only_output_shows_are_corrected_too(root, module, command):
    (root / "sub").mkdir()
    async with running(root, model := Scripted(call("bash", command=command))) as app:
        await app.send("Look at it.")
    change(module, "auth_15 = compute", "auth_15 = COMPUTE")
    async with running(root, model, latest=True) as app:
        await app.send("ok")
        assert "+auth_15 = COMPUTE" in model.texts[-1]
        await app.send("/repack")
        await app.send("ok")
    assert "auth_15 = compute" not in model.texts[-1]


async def test_code_in_view_is_not_sent_twice_but_evicted_code_comes_back(root, module):
    first, second = call("read", path="auth.py", limit=100), call("read", path="./auth.py", offset=51, limit=100)
    async with running(root, model := Scripted(first, first, second, say("Seen."), first)) as app:
        await app.send("Look at it.")
        assert [model.texts[-1].count(f"auth_{line} =") for line in (1, 75, 150)] == [1, 1, 1]
        await app.send("/task Tidy the changelog headings")
    assert "auth_75 =" not in model.texts[-2]
    assert "auth_75 =" in app.results[-1].item.text


async def test_a_long_range_comes_back_whole_and_a_huge_line_does_not(root):
    (root / "long.py").write_text(numbered("long", 4000))
    (root / "one.js").write_text("x;" * 500_000)
    async with running(root, Scripted(call("read", path="long.py", limit=4000), call("read", path="one.js"))) as app:
        await app.send("Look at them.")
    assert app.results[0].item.text.count("= compute") == 4000
    assert len(app.results[1].item.text) < 6000


async def test_deleting_and_renaming_are_told(root, module):
    (root / "gone.py").write_text(numbered("gone", 5))
    model = Scripted(call("read", path="auth.py", limit=9) + call("read", path="gone.py"))
    async with running(root, model) as app:
        await app.send("Look at them.")
        module.rename(root / "Auth.py")
        (root / "gone.py").unlink()
        await app.send("ok")
        assert "auth.py was renamed to Auth.py" in model.texts[-1]
        assert "gone.py was deleted" in model.texts[-1]
        await app.send("/repack")
        await app.send("ok")
    assert "Auth.py:1-9" in model.texts[-1]
    assert "gone_3" not in model.texts[-1]


async def test_a_pinned_range_follows_its_code_and_outlives_tasks_and_branches(root, module):
    async with running(root, model := Scripted(), pins=("auth.py:80-120",)) as app:
        await app.send("Look at it.")
        module.write_text("import os\n" * 7 + numbered("auth", 200))
        assert pins(await app.send("/task Something else entirely")) == ["auth.py:87-127"]
        module.unlink()
        await app.send("/repack")
        await app.send("ok")
        assert "auth_80 =" not in model.texts[-1]
        module.write_text(numbered("auth", 200))
        assert pins(await app.send("ok")) == ["auth.py:80-120"]
        assert "auth_80 =" in model.texts[-1]
        assert pins(await app.send("/unpin auth.py")) == []


@pytest.mark.parametrize(
    ("line", "pinned"),
    [
        ("/pin src", ["src/auth.go", "src/lock.py"]),
        ("/pin src/lock.py:unlock", ["src/lock.py:4-5"]),
        ("/pin unlock", ["src/lock.py:4-5"]),
        ("Compare @src/auth.go:3-4 with @lock.py, @alice.", []),
        ("Use lines 80-120 of auth.go as context for this task.", ["src/auth.go:80-120"]),
        ("把 auth.go 的第80到120行作为这个任务的上下文。", ["src/auth.go:80-120"]),
        ("Don't use auth.go as context.", []),
    ],
)
async def test_ways_to_pin(root, line, pinned):
    (root / "src").mkdir()
    (root / "src/auth.go").write_text(numbered("auth", 200))
    (root / "src/lock.py").write_text("def lock():\n    pass\n\ndef unlock():\n    pass\n")
    (root / "src/logo.bin").write_bytes(bytes(range(256)))
    async with running(root, Scripted()) as app:
        assert pins(await app.send(line)) == pinned
    assert not app.all(Told)


@pytest.mark.parametrize("target", ["nothing.py", "auth.py:900-910", "auth.py:9-3", "auth.py:nothing"])
async def test_a_bad_pin_names_its_cause(root, module, target):
    async with running(root, Scripted()) as app:
        assert pins(await app.send(f"/pin {target}")) == []
    assert f"Cannot pin {target}" in app.last(Notice).text


async def test_the_watcher_marks_an_item_stale_at_once(root, module):
    async with running(root, Scripted(call("read", path="auth.py"))) as app:
        await app.send("Look at it.")
        change(module, "auth_15", "AUTH_15")
        await app.until(lambda e: isinstance(e, Status) and any("stale" in row.flags for row in e.manifest.rows))
    assert not app.all(FileChanged)


async def test_without_refreshing_the_old_text_is_declared_void(root, module):
    settings = {"context_mode": {"layers": {"task": {"refresh_on_file_change": False}}}}
    async with running(root, model := Scripted(call("read", path="auth.py", limit=20)), settings) as app:
        await app.send("Look at it.")
        change(module, "auth_15", "AUTH_15")
        await app.send("ok")
    assert "read it again" in model.texts[-1]
    assert "AUTH_15" not in model.texts[-1]


async def test_pins_and_rules_that_exceed_the_window_are_named_and_never_cut(root, module):
    (root / "AGENTS.md").write_text("Always be careful with the database.\n" * 300)
    async with running(root, model := Scripted(window=4000), pins=("auth.py",)) as app:
        await app.send("hi")
    assert not model.requests
    assert "AGENTS.md" in app.last(TurnEnded).reason
    assert "auth.py" in app.last(TurnEnded).reason
