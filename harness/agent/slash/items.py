"""Pinning, opening, keeping, dropping and restoring items; previewing a repack."""

from msgspec.structs import replace

from harness.agent.slash.command import SlashCommand, SlashContext
from harness.context import corrections
from harness.context.summary import entry_line
from harness.context.tracked import TrackedItem
from harness.errors import HarnessError
from harness.records.events import FileChanged, Marked
from harness.records.items import LAYER_NAMES, Entry
from harness.records.manifest import Row
from harness.records.text import clip, counted, thousands
from harness.session import file_sync, notes
from harness.session.runtime import Runtime
from harness.tools.recall import original
from harness.workspace.files.linediff import changed_blocks
from harness.workspace.files.paths import locate

TITLE_LENGTH = 60
STATE_PREFIXES = {"live": "", "expired": "expired, still sent: ", "gone": "gone: "}


async def pin(context: SlashContext, target: str) -> None:
    tracked = context.runtime.memory.find(target)
    if tracked and tracked.kind not in ("code", "pin", "reference"):
        await keep(context, target)
    elif tracked:
        await context.conversation.pin(_name(tracked))
    else:
        await context.conversation.pin(target.removeprefix("@"))


async def unpin(context: SlashContext, target: str) -> None:
    runtime = context.runtime
    target = target.removeprefix("@").replace('"', "")
    path = locate(runtime.root, target).name

    def is_meant(tracked: TrackedItem) -> bool:
        is_under_path = tracked.span is not None and f"{tracked.span.path}/".startswith(f"{path}/")
        return is_under_path or target in (tracked.id, tracked.item.title, _name(tracked))

    held = [tracked for tracked in runtime.memory.items.values() if tracked.is_held and is_meant(tracked)]
    if not held:
        raise HarnessError(f"Nothing is pinned as {target}.")
    for tracked in held:
        runtime.record(Marked(tracked.id, "released"))
    context.answer(f"Unpinned {', '.join(map(_name, held))}.")


async def open_item(context: SlashContext, id: str) -> None:
    runtime = context.runtime
    if id in runtime.memory.entries:
        context.show_page(id, _entry_details(runtime.memory.entries[id]))
        return
    tracked = _find(runtime, id)
    span = tracked.span or tracked.item.span
    syntax = span.path if span else "text"
    context.show_page(f"{id} {_name(tracked)}", await original(runtime.log.session, tracked), syntax)


async def keep(context: SlashContext, id: str) -> None:
    runtime = context.runtime
    if id in runtime.memory.entries:
        notes.set_by_user(runtime, _vouched_for(runtime.memory.entries[id]))
        return
    tracked = _find(runtime, id)
    moved = None
    if tracked.gone or not tracked.span:
        moved = await _where_it_is_now(runtime, tracked)
    runtime.record(Marked(id, "kept"))
    if moved:
        runtime.record(moved)
    for path in tracked.quotes:
        await file_sync.sync_file(runtime, path)
    context.answer(f"Keeping {id}, {clip(tracked.item.title, TITLE_LENGTH)}.")


async def drop(context: SlashContext, id: str) -> None:
    runtime = context.runtime
    if id in runtime.memory.entries:
        notes.set_by_user(runtime, replace(runtime.memory.entries[id], state="retired"))
        return
    tracked = _find(runtime, id)
    if tracked.gone:
        raise HarnessError(f"{id} has already left.")
    if tracked.kind == "prompt":
        raise HarnessError("The model cannot work without its prompt.")
    runtime.record(Marked(id, "dropped"))
    context.answer(f"Dropped {id}, {clip(tracked.item.title, TITLE_LENGTH)}. /restore {id} brings it back.")


async def list_context(context: SlashContext, _: str) -> None:
    manifest = context.conversation.requests.manifest()
    lines = []
    for layer, name in enumerate(LAYER_NAMES):
        lines.append(f"L{layer} {name}: {thousands(manifest.tokens[layer])} of {thousands(manifest.budgets[layer])}")
        lines += [_row_line(row) for row in manifest.rows if row.layer == layer]
    context.show_page("Working memory", "\n".join([*lines, *manifest.warnings]))


async def repack(context: SlashContext, _: str) -> None:
    runtime, requests = context.runtime, context.conversation.requests
    if not runtime.memory.messages:
        raise HarnessError("Nothing has been sent yet, so there is nothing to repack.")
    await file_sync.sync(runtime)
    plan = await requests.plan_repack("you asked")
    before, after = (thousands(size * runtime.memory.meter.scale) for size in (plan.before, plan.after))
    title = f"Repack {before} tokens to {after}? {counted(len(plan.left), 'item')} would go."
    lines = [f"{each.id:<5}{each.tokens:>6} tokens  {clip(each.title, 50)}: {each.why}" for each in plan.left]
    body = "\n".join([*lines, "The next request is then billed without the cache."])
    if runtime.project.launch.yes or await runtime.questions.confirm(title, body):
        await file_sync.sync(runtime)
        await requests.repack("you asked")


def _find(runtime: Runtime, id: str) -> TrackedItem:
    tracked = runtime.memory.find(id)
    if tracked is None:
        raise HarnessError(f"There is no item {id}. /context lists them.")
    return tracked


def _name(tracked: TrackedItem) -> str:
    return str(tracked.span or tracked.item.span or tracked.item.title)


def _entry_details(entry: Entry) -> str:
    facts = f"{entry.priority} priority, confidence {entry.confidence:.0%}, for the {entry.scope}, {entry.state}"
    paragraphs = [entry_line(entry), facts]
    if entry.quote:
        paragraphs.append(f"From {entry.source}: {entry.quote}")
    return "\n\n".join(paragraphs)


def _vouched_for(entry: Entry) -> Entry:
    """It becomes the user's own. One that had ended with its task now holds for the session."""
    if entry.state == "ended":
        entry = replace(entry, scope="session")
    return replace(entry, state="active", author="user", priority="high", confidence=1.0, successor="")


def _row_line(row: Row) -> str:
    title = entry_line(row.entry).removeprefix("- ") if row.entry else clip(row.title, TITLE_LENGTH)
    return f"  {row.id:<5}{row.tokens:>6}  {title}  ({STATE_PREFIXES[row.state]}{row.explanation})"


async def _where_it_is_now(runtime: Runtime, tracked: TrackedItem) -> FileChanged | None:
    """For code that had left, since its file was not followed meanwhile."""
    span = tracked.span or tracked.item.span
    if span is None:
        return None
    old = await file_sync.lines_at(runtime, span.path, span.version)
    now = await file_sync.capture(runtime, span.path)
    runtime.log.session.put_nodes(now.nodes)
    moved = corrections.follow(span, changed_blocks(old, now.lines), old, now.lines, now.version)
    return FileChanged(span.path, {tracked.id: moved}, needs_repack=not tracked.gone)


COMMANDS = (
    SlashCommand("pin", "TARGET", "Keep a file, folder, path:80-120 or symbol in view", pin),
    SlashCommand("unpin", "TARGET", "Let a pin go, by its path or id", unpin),
    SlashCommand("open", "ID", "Show an item in full", open_item),
    SlashCommand("keep", "ID", "Keep an item until you drop it", keep),
    SlashCommand("restore", "ID", "Bring back an item or a retired entry", keep),
    SlashCommand("drop", "ID", "Take an item out of the next request, or retire an entry", drop),
    SlashCommand("context", "", "List what the next request holds", list_context),
    SlashCommand("repack", "", "Preview a repack, then make it", repack, waits_for_turn=True),
)
