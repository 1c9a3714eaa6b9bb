"""Starting, switching, copying and leaving sessions."""

from typing import TYPE_CHECKING

from harness.agent.hand_over import HandOver
from harness.agent.protocol import Choice, Notice, Page
from harness.agent.sessions import export_session
from harness.agent.slash.command import command
from harness.config import data_folder
from harness.errors import HarnessError
from harness.records.events import Told
from harness.records.text import clip
from harness.store import transfer
from harness.store.catalog import InUse
from harness.tools import file_sync
from harness.workspace.files.paths import locate

if TYPE_CHECKING:
    from harness.agent.engine import Engine


@command("new [carry]", "Start a clean session, or one that carries on with your rules, the plan and pins", quiet=True)
async def new(engine: "Engine", how: str) -> None:
    if how not in ("", "carry"):
        raise HarnessError("Usage: /new [carry]")
    if not how:
        return await engine.open(engine.catalog.create())
    await file_sync.sync(engine.conversation.bench)
    hand_over = HandOver.of(engine.conversation.bench.memory)
    question = "Carry these into a new session?"
    if engine.launch.yes or await engine.conversation.questions.confirm(question, hand_over.review()):
        await engine.open(engine.catalog.create())
        engine.conversation.rules.touch(await hand_over.deliver(engine.conversation.bench))


@command("resume [ID]", "Open another session", quiet=True)
async def resume(engine: "Engine", name: str) -> None:
    if not name:
        lines = [f"{summary.id}  {summary.title}" for summary in engine.catalog.summaries()]
        return engine.signal(Page("Sessions", "\n".join(lines) or "There are none yet."))
    session = engine.catalog.find(name)
    if session.id == engine.session.id:
        return engine.signal(Notice("That session is open already."))
    try:
        await engine.open(session)
    except InUse:
        choices = Choice("fork", "Continue in a fork", "f"), Choice("stay", "Stay here", "n")
        answer = await engine.conversation.questions.ask(f"Session {session.id} is open elsewhere.", "", choices)
        if answer.choice == "fork":
            async with session:
                await engine.open(await transfer.fork(engine.catalog, session))


@command("fork [STEP]", "Continue in a copy of this session, from a step or from now", quiet=True)
async def fork(engine: "Engine", step: str) -> None:
    if step and not step.isdecimal():
        raise HarnessError("Usage: /fork [STEP], with a step's number from the inspector")
    await engine.conversation.journal.settle()
    await engine.open(await transfer.fork(engine.catalog, engine.session, int(step) if step else None))
    engine.signal(Notice("This is a fork. The files are as they are now; the model is told of any difference."))


@command("rename TITLE", "Give this session a title")
async def rename(engine: "Engine", title: str) -> None:
    engine.session.summary.title = clip(title, 120)
    engine.conversation.journal.record(Told(f"Renamed to {engine.session.summary.title}."))


@command("export [PATH]", "Save this session as Markdown, or as JSON Lines if PATH ends in .jsonl")
async def export(engine: "Engine", name: str) -> None:
    session = engine.session
    await engine.conversation.journal.settle()
    path = (
        locate(engine.root, name).path
        if name
        else data_folder(engine.root) / f"{session.id}-{session.summary.steps}.md"
    )
    await export_session(session, path)
    engine.signal(Notice(f"Exported to {path}"))


@command("edit", "Take your last message back, to change and resend it", quiet=True)
async def edit(engine: "Engine", _: str) -> None:
    bench = engine.conversation.bench
    if not (said := [tracked for tracked in bench.memory.of_kind("message") if tracked.mark != "dropped"]):
        raise HarnessError("There is no message to edit.")
    has_edits = any(
        tracked.change == "edited" and tracked.order > said[-1].order for tracked in bench.memory.items.values()
    )
    engine.conversation.withdraw(said[-1].item)
    if has_edits:
        engine.signal(Notice("The edits that followed it are still on disk. /undo takes them back."))


@command("quit", "Leave; the session is saved")
async def leave(engine: "Engine", _: str) -> None:
    engine.quit()
