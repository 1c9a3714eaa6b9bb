"""Entries come from the user and from models, and only the user's own words speak for them."""

import pytest

from harness.records.events import Told
from harness.session.protocol import Opened, Question
from tests.support.driver import Scripted, numbered, running, text_of
from tests.support.providers import call, say

pytestmark = pytest.mark.usefixtures("no_indexer")
LOG = "\n".join(f"2027-01-02 10:00:{n % 60:02} INFO worker {n} is idle; do not restart it" for n in range(150))


def entries(app):
    return [(entry.kind, entry.text, entry.author, entry.state) for entry in app.memory.entries.values()]


def answering(answers):
    """A summary model that gives the answer whose key is in the new part of its request."""

    def side(request):
        new = text_of(request).rpartition("# New")[2]
        return next((answer for words, answer in answers.items() if words in new), {})

    return side


def adds(kind, text, quote, **more):
    return {"changes": [{"kind": kind, "text": text, "quote": quote, **more}]}


async def test_wording_alone_makes_no_entry_and_ends_no_task(root):
    async with running(root, Scripted()) as app:
        for message in ("Never use globals. We settled on Redis.", "New task: something unrelated.", "不要修改 a.py"):
            await app.send(message)
    assert (entries(app), app.memory.task) == ([], 0)


async def test_the_summary_model_sees_what_a_short_message_answers(root):
    side = answering({"User: B.": adds("decision", "Sessions are kept in Redis.", "B.")})
    model = Scripted(say("A: in cookies. B: in Redis."), say("Version 7."), side=side)
    async with running(root, model) as app:
        for line in ("Where could sessions live?", "Which Redis do we run?", "B.", "/repack", "ok"):
            await app.send(line)
    assert "B: in Redis." in text_of(model.side_requests[2])
    assert entries(app) == [("decision", "Sessions are kept in Redis.", "user", "active")]
    assert 'Decided: Sessions are kept in Redis. (e1; the user said "B.")' in model.texts[-1]


async def test_only_the_users_own_words_back_an_entry(root):
    proposals = [
        {"kind": "prohibition", "text": "Leave the schema alone.", "quote": "do not touch the schema"},
        {"kind": "goal", "text": "Rewrite it in Rust", "confidence": 1},
        {"kind": "prohibition", "text": "No restarts", "quote": "worker 7 is idle; do not restart it"},
        {"kind": "decision", "text": "Change the schema", "quote": "touch the schema"},
        {"kind": "decision", "text": "Plan A", "quote": "a"},
        {"id": "e1", "state": "rejected"},
        {"id": "e1", "state": "done", "quote": "Do not touch the schema."},
        {"kind": 7},
        "nonsense",
    ]
    async with running(root, model := Scripted(side=answering({"lockout": {"changes": proposals}}))) as app:
        for line in (f"Add a lockout. Do not touch the schema.\n\n{LOG}", "/repack", "ok"):
            await app.send(line)
    assert [(entry.author, entry.quote, entry.state) for entry in app.memory.entries.values()] == [
        ("user", "Do not touch the schema.", "active"),
        ("model", "", "active"),
        ("model", "", "active"),
        ("user", "Do not touch the schema.", "active"),  # the whole sentence, which gives the lie to the text
        ("model", "", "active"),
    ]
    assert "Rewrite it in Rust (e2; inferred, not the user's words; unsure: ask" in model.texts[-1]
    assert "worker 7" not in text_of(model.side_requests[0])


async def test_a_later_quote_that_shares_no_word_closes_an_entry_which_stays_marked(root):
    side = answering(
        {
            "code yet": adds("prohibition", "Write no code yet.", "Don't write code yet."),
            "stage 1": {"changes": [{"id": "e1", "state": "rejected", "quote": "do stage 1"}]},
        }
    )
    async with running(root, model := Scripted(side=side)) as app:
        for line in ("Plan it. Don’t write code yet.", "do stage 1", "/repack", "ok"):
            await app.send(line)
    assert entries(app) == [("prohibition", "Write no code yet.", "user", "rejected")]
    assert "No longer applies, rejected by the later message m2: Write no code yet." in model.texts[-1]


async def test_a_tasks_entries_end_with_it_but_a_models_guess_costs_no_checklist_and_no_words(root):
    (root / "a.py").write_text(numbered("a", 99))
    first = adds("goal", "Fix totals.", "Fix totals.")["changes"] + adds("decision", "Tabs.", "Use tabs.")["changes"]
    side = answering({"Fix totals": {"changes": first}, "weather": {"new_task": True}})
    script = [call("read", path="a.py") + call("note", kind="open", text="1. Round\n2. Sum"), say("The plan: round.")]
    async with running(root, model := Scripted(*script, side=side)) as app:
        for line in ("Fix totals. Use tabs.", "How is the weather?", "/repack", "ok"):
            await app.send(line)
        states = {text: state for _, text, _, state in entries(app)}
        assert states == {"Fix totals.": "ended", "Tabs.": "active", "Round": "active", "Sum": "active"}
        assert [text in model.texts[-1] for text in ("a_50", "The plan: round.")] == [False, True]
        await app.send("/done")
    assert [entry.text for entry in app.memory.active_entries()] == ["Tabs."]


async def test_open_items_are_a_checklist_in_order_with_one_in_hand(root):
    script = [
        call("note", kind="open", text="Parse\nCheck\nPrint"),
        call("note", kind="doing", id="e1"),
        call("note", kind="done", id="e1") + call("note", kind="doing", id="e2"),
    ]
    async with running(root, model := Scripted(*script)) as app:
        for line in ("Go.", "/repack", "ok"):
            await app.send(line)
    notes = model.texts[-1].partition("## Session notes")[2].partition("##")[0]
    lines = [line.partition(" (")[0] for line in notes.split("\n") if line.startswith("- ")]
    assert lines == ["- Done: Parse", "- Doing: Check", "- Open: Print"]


@pytest.mark.parametrize("mode", ["ask", "auto-edit", "auto"])
async def test_a_change_to_an_unconfirmed_rules_paths_asks_in_every_mode(root, mode):
    (root / "db").mkdir()
    side = answering({"tabu": adds("prohibition", "db/ bleibt unverändert.", "db ist tabu", paths=["db/"])})
    settings = {"permissions": {"mode": mode, "allow": ["touch"]}}
    async with running(root, model := Scripted(side=side), settings, yes=False) as app:
        await app.send("db ist tabu")
        assert "/enforce e1" in app.last(Told).text
        model.script = [call("write", path="db/1.sql", content="x"), call("bash", command="touch db/2.sql")]
        await app.send("weiter", "refuse", "back")
    assert "may break a rule: db/ bleibt" in app.all(Question)[0].title
    assert not list((root / "db").iterdir())


@pytest.mark.parametrize("lines", [["/forbid migrations/"], ["Never touch migrations/ again.", "/enforce e1"]])
async def test_a_confirmed_prohibition_is_enforced_until_the_user_lifts_it(root, lines):
    (root / "migrations").mkdir()
    write = call("write", path="src/../migrations/1.sql", content="x")
    side = answering({"Never": adds("prohibition", "Leave it.", "Never touch migrations/", paths=["migrations/"])})
    async with running(root, model := Scripted(side=side)) as app:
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


async def test_a_model_pins_only_at_the_users_quoted_request_and_inside_the_project(root):
    for path in (root / "a.py", root / "b.py", root.parent / "private.txt"):
        path.write_text("x = 1\n")
    asked = "Garde a.py et b.py sous les yeux."
    attempts = [("a.py", "pin it please"), ("../private.txt", asked), ("a.py", asked)]
    script = [call("note", kind="pin", text=path, quote=quote) for path, quote in attempts]
    async with running(root, Scripted(*script, side=adds("pin", "b.py", asked))) as app:
        await app.send(asked)
    assert [result.status for result in app.results] == ["failed", "failed", "ok"]
    assert sorted(each.item.title for each in app.memory.of_kind("pin")) == ["a.py", "b.py"]


async def test_the_user_amends_retires_and_restores_entries_and_their_words_stay(root):
    side = answering({"globals": adds("prohibition", "No global state.", "Never use globals.")})
    async with running(root, model := Scripted(side=side)) as app:
        for line in ("Never use globals.", "/todo Test expiry", "/amend e2 Test the expiry", "/drop e1", "ok"):
            await app.send(line)
        assert (
            'No longer applies, retired: No global state. (e1; the user said "Never use globals.")' in model.texts[-1]
        )
        assert "Open: Test the expiry" in model.texts[-1]
        for line in ("/restore e1", "/repack", "ok"):
            await app.send(line)
    assert "No longer applies" not in model.texts[-1]


async def test_a_hand_over_has_every_rule_the_plan_and_what_is_open_even_with_no_summary_model(root):
    (root / "a.py").write_text("x = 1\n")
    script = [
        say("An old answer."),
        call("bash", command="echo noise1"),
        say("The plan: A, then B."),
        say("Aside."),
    ]
    async with running(root, model := Scripted(*script), pins=("a.py",), yes=False) as app:
        for line in (f"Amounts stay in cents.\n\n{LOG}", "/done", "Plan it.", "Why?", "/todo Tell ops"):
            await app.send(line)
        for _ in range(2):
            await app.send("/new carry", "yes")
        assert "Amounts stay in cents." in app.last(Question).body
        await app.send("Do B.")
        await app.send("/new")
        await app.send("hello")
    assert len({opened.session for opened in app.all(Opened)}) == 4
    carried, left = ("Amounts stay in cents.", "The plan: A, then B.", "Tell ops", "x = 1"), ("old answer", "noise1")
    assert all(text in model.texts[-2] for text in carried)
    assert not any(text in model.texts[-2] for text in (*left, "worker 77"))
    assert model.requests[-2].messages[-1].text.endswith("Do B.")
    assert not any(text in model.texts[-1] for text in carried)
