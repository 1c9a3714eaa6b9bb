"""Seeing and taking back what the agent changed; background jobs."""

import asyncio
from typing import TYPE_CHECKING

from harness.agent.notes import tell_model
from harness.agent.protocol import Choice, Notice, Page
from harness.agent.slash.command import command
from harness.errors import HarnessError
from harness.records.events import Reverted, Told, UserSaid
from harness.records.text import clip, listed
from harness.tools.bash import job_list
from harness.workspace.checkpoints import Plan

if TYPE_CHECKING:
    from harness.agent.engine import Engine

LISTED_PATHS = 12


@command("diff [TURN]", "Show what this session, or one turn, changed")
async def diff(engine: "Engine", turn: str) -> None:
    bench = engine.conversation.bench
    text = await asyncio.to_thread(bench.checkpoints.diff, _number(turn, "/diff [TURN]") if turn else None)
    engine.signal(Page("Changes", bench.clean(text), "diff") if text else Notice("Nothing has been changed."))


@command("undo", "Take back the latest turn's changes to files", quiet=True)
async def undo(engine: "Engine", _: str) -> None:
    await _reverse(engine, await asyncio.to_thread(engine.conversation.bench.checkpoints.plan_undo))


@command("redo", "Take back the latest undo", quiet=True)
async def redo(engine: "Engine", _: str) -> None:
    await _reverse(engine, await asyncio.to_thread(engine.conversation.bench.checkpoints.plan_redo))


@command("rewind [TURN]", "Put the files back as they were before a turn", quiet=True)
async def rewind(engine: "Engine", turn: str) -> None:
    if turn:
        checkpoints = engine.conversation.bench.checkpoints
        return await _reverse(engine, await asyncio.to_thread(checkpoints.plan_undo, _number(turn, "/rewind [TURN]")))
    await engine.conversation.journal.settle()
    said = [event for event in await engine.session.events(UserSaid) if isinstance(event, UserSaid)]
    lines = [f"{event.turn:>4}  {clip(event.typed or event.item.text, 100)}" for event in said]
    engine.signal(Page("Turns: /rewind N undoes N and all after it", "\n".join(lines) or "There are none yet."))


@command("jobs [ID]", "List background jobs, or show one's output")
async def jobs(engine: "Engine", id: str) -> None:
    bench = engine.conversation.bench
    text = bench.processes.read(_number(id, "/jobs [ID]")) if id else job_list(bench)
    engine.signal(Page(f"Job {id}" if id else "Jobs", text or "(no output)"))


@command("stop ID", "Stop a background job")
async def stop(engine: "Engine", id: str) -> None:
    bench = engine.conversation.bench
    await bench.processes.stop(_number(id, "/stop ID"))
    tell_model(bench, f"job {id} was stopped", f"the user stopped job {id}")
    engine.signal(Notice(f"Stopped job {id}."))


async def _reverse(engine: "Engine", plan: Plan) -> None:
    bench, verb = engine.conversation.bench, "redo" if plan.redo else "undo"
    if not plan.turns:
        return engine.signal(Notice(f"There is nothing to {verb}. {plan.uncovered}".strip()))
    if plan.conflicts and not plan.unsure:
        raise HarnessError(f"Nothing was changed, because later edits overlap in {', '.join(plan.conflicts)}.")
    with_unsure = plan.redo
    if plan.unsure and not plan.redo:
        body = [*plan.unsure, "", *(f"$ {each}" for each in plan.commands), "", "Both versions are kept either way."]
        body += [f"Later edits overlap in {', '.join(plan.conflicts)}, which stops an undo there."] * bool(
            plan.conflicts
        )
        choices = Choice("all", "Undo these too", "y"), Choice("some", "Leave these", "l"), Choice("no", "Cancel", "n")
        title = "These changed while a command ran, so the change may be yours."
        answer = await engine.conversation.questions.ask(title, "\n".join(body), choices)
        if answer.choice == "no":
            return None
        with_unsure = answer.choice == "all"
    if not (paths := await asyncio.to_thread(bench.checkpoints.apply, plan, with_unsure)):
        return engine.signal(Notice("Nothing was changed."))
    bench.library.changed(set(paths))
    named = listed(paths, LISTED_PATHS)
    done, turns = "redid" if plan.redo else "undid", ", ".join(map(str, plan.turns))
    bench.log.record(Reverted(tuple(map(bench.clean, paths)), plan.redo))
    tell_model(
        bench, f"the user {done} the changes in {named}", f"the user {done} your changes of turn {turns} in {named}"
    )
    kept = f"The other versions are in {bench.checkpoints.kept}." if bench.checkpoints.kept else ""
    bench.log.record(
        Told(bench.clean(" ".join(filter(None, [f"{done.title()} turn {turns}: {named}.", kept, plan.uncovered]))))
    )


def _number(text: str, usage: str) -> int:
    if not (digits := text.removeprefix("j").removeprefix("%")).isdecimal() or len(digits) > 9:
        raise HarnessError(f"Usage: {usage}, with a number")
    return int(digits)
