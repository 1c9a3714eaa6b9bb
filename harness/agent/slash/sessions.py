"""Starting, switching, copying and leaving sessions."""

from harness.agent.hand_over import HandOver
from harness.agent.slash.command import SlashCommand, SlashContext
from harness.agent.stored_sessions import as_title, export_session
from harness.config import data_folder
from harness.errors import HarnessError
from harness.session import file_sync
from harness.session.protocol import Choice
from harness.store import transfer
from harness.store.catalog import InUse
from harness.workspace.files.paths import locate

FORK, STAY = Choice("fork", "Continue in a fork", "f"), Choice("stay", "Stay here", "n")


async def new(context: SlashContext, how: str) -> None:
    if how == "carry":
        await _carry(context)
    elif how:
        raise HarnessError("Usage: /new [carry]")
    else:
        await context.sessions.open_new()


async def _carry(context: SlashContext) -> None:
    old = context.runtime
    await file_sync.sync(old)
    hand_over = HandOver.of(old.memory)
    if old.project.launch.yes or await old.questions.confirm("Carry these into a new session?", hand_over.review()):
        await context.sessions.open_new()
        await hand_over.deliver(context.conversation)


async def resume(context: SlashContext, name: str) -> None:
    runtime = context.runtime
    catalog = runtime.project.catalog
    if not name:
        lines = [f"{summary.id}  {summary.title}" for summary in catalog.summaries()]
        context.show_page("Sessions", "\n".join(lines) or "There are none yet.")
        return
    session = catalog.find(name)
    if session.id == runtime.log.session.id:
        context.answer("That session is open already.")
        return
    try:
        await context.sessions.open(session)
    except InUse:
        answer = await runtime.questions.ask(f"Session {session.id} is open elsewhere.", "", (FORK, STAY))
        if answer.choice == FORK.id:
            await context.sessions.open_fork_of(session)


async def fork(context: SlashContext, step: str) -> None:
    if step and not step.isdecimal():
        raise HarnessError("Usage: /fork [STEP], with a step's number from the inspector")
    runtime = context.runtime
    await runtime.log.flush()
    copy = await transfer.fork(runtime.project.catalog, runtime.log.session, int(step) if step else None)
    await context.sessions.open(copy)
    context.answer("This is a fork. The files are as they are now; the model is told of any difference.")


async def rename(context: SlashContext, text: str) -> None:
    runtime = context.runtime
    title = runtime.log.session.summary.title = as_title(text, runtime.project.secrets)
    runtime.tell_user(f"Renamed to {title}.")


async def export(context: SlashContext, name: str) -> None:
    runtime = context.runtime
    session = runtime.log.session
    await runtime.log.flush()
    if name:
        path = locate(runtime.root, name).path
    else:
        path = data_folder(runtime.root) / f"{session.id}-{session.summary.steps}.md"
    await export_session(session, path)
    context.answer(f"Exported to {path}")


async def edit(context: SlashContext, _: str) -> None:
    memory = context.runtime.memory
    messages = [tracked for tracked in memory.of_kind("message") if not tracked.is_dropped]
    if not messages:
        raise HarnessError("There is no message to edit.")
    last = messages[-1]
    has_edits = any(each.call and each.call.changed for each in memory.history() if each.order > last.order)
    context.conversation.withdraw(last.item)
    if has_edits:
        context.answer("The edits that followed it are still on disk. /undo takes them back.")


async def leave(context: SlashContext, _: str) -> None:
    context.quit()


COMMANDS = (
    SlashCommand(
        "new", "[carry]", "Start a clean session, or one with your rules, the plan and pins", new, waits_for_turn=True
    ),
    SlashCommand("resume", "[ID]", "Open another session", resume, waits_for_turn=True),
    SlashCommand(
        "fork", "[STEP]", "Continue in a copy of this session, from a step or from now", fork, waits_for_turn=True
    ),
    SlashCommand("rename", "TITLE", "Give this session a title", rename),
    SlashCommand("export", "[PATH]", "Save this session as Markdown, or as JSON Lines if PATH ends in .jsonl", export),
    SlashCommand("edit", "", "Take your last message back, to change and resend it", edit, waits_for_turn=True),
    SlashCommand("quit", "", "Leave; the session is saved", leave),
)
