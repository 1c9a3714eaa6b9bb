"""No rule is lost, and nothing speaks for the user that they did not say."""

import pytest

from harness.agent.protocol import Draft, Opened
from harness.config import config_folder
from harness.llm.errors import ModelError
from harness.llm.tokens import count
from harness.records.events import Told
from tests.support.driver import Scripted, numbered, running, text_of
from tests.support.providers import call, say

pytestmark = pytest.mark.usefixtures("no_indexer")
LOG = "\n".join(f"2027-01-02 10:00:{n % 60:02} INFO worker {n} is idle; do not restart it" for n in range(150))


def entries(app):
    return [(entry.kind, entry.text, entry.author, entry.state) for entry in app.memory.entries.values()]


async def test_rule_files_all_reach_the_model_and_are_listed(root):
    rules = "".join(f"- Rule {number}: keep the thing numbered {number} as it is.\n" for number in range(800))
    (root / "AGENTS.md").write_text(rules)
    (root / "CLAUDE.md").write_text("Not used.")
    (root / "api").mkdir()
    (root / "api/CLAUDE.md").write_text("Version every route.")
    (root / "api/a.py").write_text("x = 1\n")
    (root / "package.json").write_text('{"dependencies": {"react": "^19.1", "left-pad": "1"}}')
    config_folder().mkdir(parents=True)
    (config_folder() / "AGENTS.md").write_text("Answer in French.")
    settings = {"context_mode": {"layers": {"system": {"content": ["Be terse.", "api/a.py", "/etc/hostname"]}}}}
    async with running(root, model := Scripted(call("read", path="api/a.py")), settings) as app:
        manifest = (await app.send("Look around.")).manifest
    first, second = model.texts
    assert all(text in first for text in (rules.strip(), "Answer in French.", "Be terse.", "x = 1", "react ^19.1"))
    assert "Not used." not in first
    assert "Version every route." in second.removeprefix(first)
    assert {"AGENTS.md", "api/CLAUDE.md"} <= {row.title for row in manifest.rows if row.layer == 0 and row.tokens}
    assert "L0" in manifest.warnings[0]


async def test_a_rule_file_that_changes_goes_or_returns_takes_effect(root):
    rules = root / "AGENTS.md"
    async with running(root, model := Scripted()) as app:
        for text in ("Use tabs.", "Use spaces.", None, "Use spaces."):
            rules.write_text(text) if text else rules.unlink()
            await app.send("ok")
    assert [("Use tabs." in text, "Use spaces." in text) for text in model.texts] == [
        (True, False),
        (False, True),
        (False, False),
        (False, True),
    ]


async def test_entries_appear_from_the_first_message_without_a_model(root):
    (root / "migrations").mkdir()
    async with running(root, Scripted(call("write", path="migrations/1.sql", content="x"))) as app:
        await app.send(f"Add an account lockout.\n{LOG}\n不要修改 migrations 目录。 We settled on Redis.")
        assert entries(app) == [
            ("goal", "Add an account lockout.", "user", "active"),
            ("prohibition", "不要修改 migrations 目录。", "user", "active"),
            ("decision", "We settled on Redis.", "user", "active"),
        ]
    assert "/enforce e2" in app.last(Told).text
    assert app.results[0].status == "ok"  # advice, until the user confirms it


@pytest.mark.parametrize("lines", [["/forbid migrations/"], ["Never touch migrations/ again.", "/enforce e1"]])
async def test_a_prohibition_with_paths_is_enforced_until_the_user_lifts_it(root, lines):
    (root / "migrations").mkdir()
    write = call("write", path="src/../migrations/1.sql", content="x")
    async with running(root, model := Scripted()) as app:
        for line in lines:
            await app.send(line)
    async with running(root, model, latest=True) as app:
        model.script = [write, call("note", kind="superseded", id="e1", quote="Please go on"), write]
        await app.send("Please go on")
        assert [result.status for result in app.results] == ["refused", "failed", "refused"]
        await app.send("/drop e1")
        model.script = [write]
        await app.send("ok")
    assert (root / "migrations/1.sql").exists()


async def test_the_summary_model_cannot_speak_for_the_user(root):
    proposals = [
        {"kind": "goal", "text": "Rewrite it in Rust", "confidence": 1},
        {"kind": "prohibition", "text": "No restarts", "quote": "worker 7 is idle; do not restart it"},
        {"kind": "decision", "text": "Drop the database", "quote": "lockout lasts"},
        {"id": "e2", "state": "rejected"},
        {"id": "e2", "state": "done", "quote": "Do not touch the schema."},
        {"kind": 7},
    ]
    async with running(root, model := Scripted(side={"changes": proposals})) as app:
        await app.send(f"Add a lockout today. Do not touch the schema. The lockout lasts 15 minutes.\n\n{LOG}")
        await app.send("/repack")
        await app.send("ok")
    assert entries(app)[1:] == [
        ("prohibition", "Do not touch the schema.", "user", "active"),
        ("goal", "Rewrite it in Rust", "model", "active"),
        ("prohibition", "No restarts", "model", "active"),
        ("decision", "The lockout lasts 15 minutes.", "user", "active"),
    ]
    assert "Rewrite it in Rust (e3; inferred, not the user's words; unsure: ask" in model.texts[-1]
    assert "worker 7" not in text_of(model.side_requests[0])


async def test_a_later_message_supersedes_and_the_old_entry_stays(root):
    def side(request):
        overruled = {"id": "e2", "state": "superseded", "quote": "change the timeout"}
        return {"changes": [overruled] * ("change the timeout" in text_of(request))}

    async with running(root, model := Scripted(side=side)) as app:
        await app.send("Speed up the client. Leave the timeout for now.")
        await app.send("Actually, change the timeout.")
        await app.send("/repack")
        await app.send("ok")
    assert entries(app)[1] == ("prohibition", "Leave the timeout for now.", "user", "superseded")
    assert "superseded by m2: no longer applies" in model.texts[-1]


async def test_an_unrelated_quote_supersedes_nothing(root):
    side = {"changes": [{"id": "e1", "state": "superseded", "quote": "add a CSV export"}]}
    async with running(root, Scripted(side=side)) as app:
        await app.send("Never touch the schema.")
        await app.send("Please add a CSV export.")
    assert app.memory.entries["e1"].state == "active"


async def test_a_long_history_fits_a_small_window_with_every_rule_and_no_summary(root):
    def broken(_):
        raise ModelError("down")

    rules = [
        "Sessions expire after 15 minutes.",
        "Ne modifie pas le schéma.",
        "vendor/ is off limits",
        "日志用中文写。",
    ]
    chatter = "I looked at the dashboard again this morning, and run {} seemed a little slow. "
    (root / "a.py").write_text(numbered("a", 300))
    async with running(root, Scripted(call("read", path="a.py"), side=broken)) as app:
        for number, rule in enumerate(rules):
            await app.send(f"{''.join(chatter.format(number * 99 + n) for n in range(99))}\n\n{LOG}\n{rule}\n{LOG}")
        assert app.memory.unmanaged > 20_000
    async with running(root, model := Scripted(window=8000, side=broken), latest=True) as app:
        await app.send("ok")
    assert count(model.texts[0]) < 7000
    assert all(rule in model.texts[0] for rule in rules)


async def test_a_message_whose_rules_cannot_fit_comes_back_as_a_draft(root):
    message = " ".join(f"You must keep {word}{n} stable." for n in range(600) for word in "ab")
    async with running(root, model := Scripted(window=4000)) as app:
        await app.send(message)
        assert app.last(Draft).text == message
        await app.send("hello")
    assert "stable" not in model.texts[0]


async def test_the_user_adds_amends_retires_and_restores_entries(root):
    async with running(root, model := Scripted()) as app:
        for line in ("Add a lockout today. Never use globals.", "/todo Test expiry", "/amend e3 Test the expiry"):
            await app.send(line)
        await app.send("/drop e2")
        await app.send("ok")
        assert "Never use globals" not in model.texts[-1]
        assert "Open: Test the expiry" in model.texts[-1]
        await app.send("/restore e2")
        await app.send("ok")
    assert "Never use globals" in model.texts[-1]


async def test_a_new_session_is_clean_or_carries_the_reviewed_summary_and_pins(root):
    (root / "a.py").write_text("x = 1\n")
    async with running(root, model := Scripted(say("A secret plan.")), pins=("a.py",)) as app:
        await app.send("Add a lockout today. Never use globals.")
        await app.send("/new carry", "yes")
        await app.send("hello")
        await app.send("/new")
        await app.send("hello")
    assert len({opened.session for opened in app.all(Opened)}) == 3
    found = [[text in request for text in ("Never use globals", "x = 1", "secret plan")] for request in model.texts]
    assert found[1:] == [[True, True, False], [False, False, False]]


async def test_editing_the_last_message_withdraws_it_with_its_rules_and_replies(root):
    async with running(root, model := Scripted(say("First."), say("Second."))) as app:
        await app.send("Add a lockout today.")
        await app.send("Never use Redis.")
        await app.send("/edit")
        await app.send("Always use Redis.")
    assert app.last(Draft).text == "Never use Redis."
    assert [message.text for message in model.requests[-1].messages[2:]] == ["First.", "Always use Redis."]
    assert "Never use Redis" not in model.texts[-1]


@pytest.mark.parametrize("rule", ["# Never touch billing/", "WARNING: do not restart it", "py3.8 only, max-line=100"])
async def test_a_rule_that_looks_like_the_paste_beside_it_outlives_the_paste(root, rule):
    async with running(root, model := Scripted()) as app:
        await app.send(f"Why so slow?\n{LOG}\n{rule}")
        await app.send("/done")
        await app.send("/repack")
        await app.send("hello")
    assert rule in model.texts[-1]
    assert "worker 77" not in model.texts[-1]


async def test_the_models_own_notes_cannot_crowd_the_window(root):
    notes = [call("note", kind="decision", text=f"Choice {n}: {'a long reason, ' * 20}") for n in range(90)]
    async with running(root, model := Scripted(*notes, window=8000)) as app:
        await app.send("Decide it all. Never use globals.")
    assert len(model.requests) == 91
    assert "Never use globals." in model.texts[-1]


@pytest.mark.parametrize("command", ["grep -rn x api", "echo go && cd api && ls"])
async def test_a_command_that_touches_a_folder_brings_its_rules(root, command):
    (root / "api").mkdir()
    (root / "api/AGENTS.md").write_text("Version all routes.")
    async with running(root, model := Scripted(call("bash", command=command))) as app:
        await app.send("go")
    assert "Version all routes." in model.texts[1]
