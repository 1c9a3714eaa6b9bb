"""The loop through real litellm, against servers that reject what their providers reject."""

import asyncio
import json

import pytest

from harness.records.events import Failed, ModelChosen, Replied, Sent, TurnEnded, UserSaid
from harness.session.protocol import Delta, Draft, Interrupt, Output, Retrying, Submit
from tests.support.driver import Scripted, numbered, running
from tests.support.providers import Provider, call, fail, raw_call, say, think
from tests.support.sql import sql

pytestmark = pytest.mark.usefixtures("no_indexer")
NOTES = say("No notes.")
WINDOW = {"context_window": 100_000}


@pytest.mark.parametrize("kind", ["openai", "responses", "anthropic", "gemini", "ollama", "deepseek"])
async def test_a_task_survives_a_restart_and_repacks_on_every_route(root, kind):
    (root / "a.py").write_text("x = 1\n")
    script = [
        think("Look first.") + say("Reading.") + call("read", path="a.py") + call("bash", command="ls"),
        think("Change it.") + call("edit", path="a.py", old_text="x = 1", new_text="x = 2"),
        think("Done?") + say("Shall I go on?"),
        think("Go on.") + call("write", path="b.py", content="y = 3\n"),
        think("Once more.") + call("read", path="b.py"),
        say("All done."),
    ]
    with Provider(kind, script, side=NOTES) as provider:
        async with running(root, provider, WINDOW) as app:
            await app.send("Set x to 2 in a.py, please.")
        immediate = WINDOW | {"context_mode": {"eviction": "immediate", "layers": {"transient": {"max_items": 0}}}}
        async with running(root, provider, immediate, latest=True) as app:
            await app.send("Yes.")
            assert app.last(TurnEnded).outcome == "done"
            assert app.repacks
            session = app.engine.session
            stored = [await session.text(sent.body) for sent in await session.events(Sent)]
    assert not provider.rejections
    assert (root / "a.py").read_text() + (root / "b.py").read_text() == "x = 2\ny = 3\n"
    assert sorted(stored) == sorted(request.raw.decode() for request in provider.requests)


async def test_a_request_extends_the_last_across_a_restart_with_signed_thinking(root):
    script = [think("Hm.") + call("bash", command="echo hi"), think("So.") + say("Go on?"), say("Done.")]
    with Provider("anthropic", script, side=NOTES) as provider:
        async with running(root, provider) as app:
            await app.send("Say hi in the shell.")
        async with running(root, provider, latest=True) as app:
            status = await app.send("ok")
    assert not provider.rejections
    assert provider.steps[-1].text.startswith(provider.steps[-2].text)
    assert json.dumps(provider.steps[-1].body).count('"signature"') == 2
    assert status.cost > 0


async def test_bad_replies_get_error_results_and_leave_history_valid(root):
    script = [
        raw_call("read", "{not json"),
        call("teleport", to="mars"),
        call("read", file="a.py"),
        call("write", path="cut.py", content="half").cut(),
        say("  "),
        call("bash", command="echo \ud83d"),
        say("Done."),
    ]
    with Provider("openai", script, side=NOTES) as provider:
        async with running(root, provider, WINDOW) as app:
            await app.send("Try things.")
    assert not provider.rejections
    assert [result.status for result in app.results] == ["failed"] * 4 + ["ok"]
    assert "your reply was empty" in provider.steps[-1].text
    assert not (root / "cut.py").exists()
    assert app.last(TurnEnded).outcome == "done"


async def test_retries_are_shown_and_each_attempt_is_a_step(root):
    with Provider("openai", [fail(429, retry_after=0), say("Fine."), fail(401)], side=NOTES) as provider:
        async with running(root, provider, WINDOW) as app:
            await app.send("hi")
            assert app.all(Retrying)
            assert [sent.attempt for sent in app.all(Sent) if sent.purpose == "step"] == [1, 2]
            await app.send("ok")
    assert app.last(TurnEnded).outcome == "error"
    steps = [sent.number for sent in app.all(Sent) if sent.purpose == "step"]
    assert [failed.number for failed in app.all(Failed) if failed.number in steps] == [steps[0], steps[2]]


async def test_a_smaller_window_is_learnt_from_the_error_and_remembered(root):
    for name in "abc":
        (root / f"{name}.py").write_text(numbered(name, 250))
    script = [*(call("read", path=f"{name}.py") for name in "abc"), say("Read."), say("Again.")]
    with Provider("openai", script, side=NOTES, window=6000) as provider:
        async with running(root, provider, WINDOW) as app:
            await app.send("Read them all. Never touch d.py.")
            assert app.last(TurnEnded).outcome == "done"
            assert app.last(ModelChosen).info.window == 6000
        async with running(root, provider, WINDOW, latest=True) as app:
            assert (await app.send("ok")).manifest.window == 6000
    assert "Never touch d.py." in provider.steps[-1].text


async def test_changing_the_model_repacks_without_the_old_reasoning(root):
    first = [think("Hm.") + call("bash", command="echo hi"), say("Said it.")]
    with Provider("gemini", first, side=NOTES) as gemini, Provider("openai", [say("Hi.")], side=NOTES) as openai:
        async with running(root, gemini) as app:
            await app.send("Say hi.")
            await app.send(f"/model {openai.model} {openai.api_base}")
            await app.send("ok")
    assert not openai.rejections
    assert app.repacks[-1].reason == "the model changed"
    assert "Said it." in openai.steps[0].text


async def test_an_interrupt_keeps_the_words_so_far_and_closes_the_stream(root):
    with Provider("openai", [say("A long answer. " * 200).slow(0.02), say("Ok.")], side=NOTES) as provider:
        async with running(root, provider, WINDOW) as app:
            app.engine.send(Submit("hi"))
            await app.until(Delta)
            app.engine.send(Interrupt())
            assert (await app.until(TurnEnded)).outcome == "interrupted"
            assert app.last(Replied).reply.finish == "interrupted"
            assert await asyncio.to_thread(provider.hung_up.wait, 10)
            await app.send("ok")
    assert not provider.rejections


async def test_an_interrupt_stops_a_command_skips_the_rest_and_returns_what_was_queued(root):
    model = Scripted(call("bash", command="echo begun; sleep 300") + call("write", path="late.txt", content="x"))
    async with running(root, model) as app:
        app.engine.send(Submit("Run it."))
        await app.until(Output)
        app.engine.send(Submit("And then this.", queue=True))
        await app.until(lambda event: getattr(event, "queued", None))
        app.engine.send(Interrupt())
        await app.until(TurnEnded)
    assert [result.status for result in app.results] == ["interrupted", "interrupted"]
    assert "begun" in app.results[0].item.text
    assert app.last(Draft).text == "And then this."
    assert not (root / "late.txt").exists()


async def test_enter_steers_the_turn_and_a_queued_message_starts_the_next(root):
    async def steer(_):
        app.engine.send(Submit("Later, the docs.", queue=True))
        app.engine.send(Submit("Use tabs."))
        await asyncio.sleep(0.1)
        return call("bash", command="ls")

    async with running(root, model := Scripted(steer)) as app:
        await app.send("Format it.")
    assert [(said.item.text, said.turn) for said in app.all(UserSaid)] == [
        ("Format it.", 1),
        ("Use tabs.", 1),
        ("Later, the docs.", 2),
    ]
    assert model.requests[1].messages[-1].text == "Use tabs."


async def test_step_and_spend_limits_stop_the_turn(root):
    with Provider("anthropic", call("bash", command="ls"), side=NOTES) as provider:
        async with running(root, provider, {"limits": {"steps": 3}}) as app:
            await app.send("go")
            assert (app.last(TurnEnded).outcome, len(provider.steps)) == ("limit", 3)
        async with running(root, provider, {"limits": {"spend": 1e-6}}) as app:
            await app.send("go")
    assert "spend limit" in app.last(TurnEnded).reason
    assert len(provider.steps) == 4


async def test_rereading_files_that_never_fit_together_stops_with_the_spend(root):
    for name in "abcde":
        (root / f"{name}.py").write_text(numbered(name, 250))
    model = Scripted(*[call("read", path=f"{name}.py") for name in "abcde" * 10], window=8000)
    async with running(root, model) as app:
        await app.send("Compare them.")
    ending = app.last(TurnEnded)
    assert ending.outcome == "limit"
    assert "rereading" in ending.reason
    assert "Spent so far" in ending.reason
    assert len(model.requests) < 15


async def test_a_full_disk_is_a_clear_error_and_nothing_runs_unrecorded(root):
    async def fill_the_disk(_):
        await app.engine.conversation.runtime.log.flush()
        await sql(app.engine.session, "PRAGMA max_page_count = 1")
        return say(numbered("filler", 5000)) + call("write", path="a.txt", content="x")

    async with running(root, Scripted(fill_the_disk)) as app:
        await app.send("go")
        assert any("full" in getattr(event, "text", "") for event in app.seen)
        assert not (root / "a.txt").exists()
        await sql(app.engine.session, "PRAGMA max_page_count = 100000")
        await app.send("ok")
    assert [ending.outcome for ending in app.all(TurnEnded)] == ["error", "done"]
