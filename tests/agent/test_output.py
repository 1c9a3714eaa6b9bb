"""Output is trimmed on arrival, ages out, and can always be recalled."""

import asyncio

import pytest

from harness.session.protocol import Page, Question
from tests.support.driver import Scripted, numbered, running
from tests.support.providers import call, say

pytestmark = pytest.mark.usefixtures("no_indexer")
LONG_LOG = "echo ran >> runs; seq -f 'line %g of the build' 4000; echo 'ld: error: no main'; seq -f 'more %g' 4000"


def transient(**settings):
    return {"context_mode": {"layers": {"transient": settings}}}


def states(status):
    return {row.title: row.state for row in status.manifest.rows if row.kind == "output"}


async def test_a_long_log_keeps_its_error_and_is_recalled_without_running_again(root):
    recalls = call("recall", id="r1", offset=2000, limit=2) + call("recall", query="line 1234 of")
    async with running(root, Scripted(call("bash", command=LONG_LOG), recalls)) as app:
        await app.send("Build it.")
        await app.send("/open r1")
    log, by_range, by_search = (result.item for result in app.results)
    assert log.tokens < 1600
    assert all(text in log.text for text in ("line 1 of", "ld: error: no main", "more 4000", "recall r1"))
    assert by_range.text.split("\n")[1:] == ["line 2000 of the build", "line 2001 of the build"]
    assert by_search.text.startswith("[harness: r1 bash echo ran")
    assert "line 1233 of the build\nline 1234 of the build\nline 1235 of" in by_search.text
    assert app.last(Page).text.count("\n") == 8000
    assert (root / "runs").read_text() == "ran\n"


async def test_output_expires_then_leaves_but_the_latest_failure_and_what_is_kept_stay(root):
    commands = ["echo alpha$((1))", "echo beta$((2)); exit 1", "echo gamma$((3))"]
    model = Scripted(*(call("bash", command=command) for command in commands))
    async with running(root, model, transient(ttl_seconds=0.2)) as app:
        await app.send("Run them.")
        await app.send("/keep r3")
        await asyncio.sleep(0.25)
        assert list(states(await app.send("ok")).values()) == ["expired", "live", "live"]
        assert "alpha1" in model.texts[-1]
        assert states(await app.send("/repack"))[commands[0]] == "gone"
        await app.send("ok")
        assert [word in model.texts[-1] for word in ("alpha1", "beta2", "gamma3")] == [False, True, True]
        assert "r1 bash echo alpha" in model.texts[-1]
        for line in ("/restore r1", "/drop r2", "ok"):
            await app.send(line)
    assert [word in model.texts[-1] for word in ("alpha1", "beta2")] == [True, False]


async def test_a_repack_is_previewed_and_can_be_declined(root):
    async with running(root, Scripted(call("bash", command="echo hi")), transient(max_items=0), yes=False) as app:
        await app.send("Run it.")
        await app.send("/repack", "no")
    assert "echo hi: beyond the latest 0 items" in app.last(Question).body
    assert not app.repacks


@pytest.mark.parametrize(
    ("settings", "info", "reason"),
    [
        ({"eviction": "immediate"}, {}, "eviction is immediate"),
        ({}, {"cache_seconds": 1e-9}, "the cache had lapsed anyway"),
        ({}, {"cache_read": 1, "cache_write": 1}, "it pays at this model's prices"),
    ],
)
async def test_reasons_to_repack(root, settings, info, reason):
    model = Scripted(*(call("bash", command=f"seq {n}000 {n}400") for n in range(1, 9)), window=64_000, **info)
    async with running(root, model, {"context_mode": settings | {"layers": {"transient": {"max_items": 1}}}}) as app:
        await app.send("Run them.")
    assert app.repacks[0].reason == reason
    assert "8400" in model.requests[-1].messages[-1].text


async def test_the_model_can_end_a_task_and_its_answer_stays(root):
    (root / "a.py").write_text(numbered("a", 99))
    model = Scripted(call("read", path="a.py"), call("note", kind="task_done"), say("All fixed."))
    async with running(root, model) as app:
        await app.send("Fix the totals.")
        await app.send("ok")
    assert ["a_50" in text for text in model.texts[-2:]] == [True, False]
    assert "All fixed." in model.texts[-1]


async def test_with_context_mode_off_everything_is_appended(root):
    (root / "a.py").write_text(numbered("a", 99))
    model = Scripted(call("read", path="a.py"), call("read", path="a.py"), call("bash", command="seq 1500"))
    async with running(root, model, {"context_mode": {"enabled": False, "eviction": "immediate"}}) as app:
        await app.send("The totals in a.py are wrong.")
        await app.send("render_page in views.py crashes on empty lists.")
    assert model.texts[-1].count("a_50 =") == 2
    assert "\n750\n" in model.texts[-1]
    assert not (app.repacks or model.side_requests)


async def test_the_users_commands_reach_the_model_unless_doubled(root):
    async with running(root, model := Scripted()) as app:
        await app.send("!echo shown$((1))")
        await app.send("!!echo hidden$((2))")
        await app.send("hi")
        assert "hidden" not in str(await app.engine.session.events())
    assert [result.item.text for result in app.results] == ["shown1", "hidden2"]
    assert "shown1" in model.texts[0]
    assert "hidden" not in model.texts[0]
