"""Pinning, opening, keeping, dropping and restoring items; previewing a repack."""

import time
from typing import TYPE_CHECKING

from msgspec.structs import replace

from harness.agent.intake import pins
from harness.agent.notes import note
from harness.agent.protocol import Notice, Page
from harness.agent.slash.command import command
from harness.context import assembly, corrections, summary
from harness.context.tracked import TrackedItem
from harness.errors import HarnessError
from harness.records.events import FileChanged, Marked
from harness.records.items import LAYER_NAMES
from harness.records.text import clip, counted, thousands
from harness.tools import file_sync
from harness.tools.bench import Bench
from harness.tools.recall import original
from harness.workspace.files.linediff import changed_blocks
from harness.workspace.files.paths import locate

if TYPE_CHECKING:
    from harness.agent.engine import Engine


@command("pin TARGET", "Keep a file, folder, path:80-120 or symbol in view")
async def pin(engine: "Engine", target: str) -> None:
    conversation = engine.conversation
    if tracked := conversation.bench.memory.find(target):
        if tracked.item.kind not in ("code", "pin", "reference"):
            return await keep(engine, target)
        target = str(tracked.span or tracked.item.span or tracked.item.title)
    conversation.rules.touch(await pins.pin(conversation.bench, target.removeprefix("@")))


@command("unpin TARGET", "Let a pin go, by its path or id")
async def unpin(engine: "Engine", target: str) -> None:
    bench, target = engine.conversation.bench, target.removeprefix("@").replace('"', "")
    name = locate(bench.root, target).name

    def is_meant(tracked: TrackedItem) -> bool:
        path = tracked.span.path if tracked.span else "\0"
        return target in (tracked.item.id, tracked.item.title, str(tracked.span)) or f"{path}/".startswith(f"{name}/")

    if not (held := [tracked for tracked in bench.memory.items.values() if tracked.is_held and is_meant(tracked)]):
        raise HarnessError(f"Nothing is pinned as {target}.")
    for tracked in held:
        bench.log.record(Marked(tracked.item.id, "released"))
    engine.signal(Notice(f"Unpinned {', '.join(str(tracked.span or tracked.item.title) for tracked in held)}."))


@command("open ID", "Show an item in full")
async def open_item(engine: "Engine", id: str) -> None:
    bench = engine.conversation.bench
    if entry := bench.memory.entries.get(id):
        said = f"\n\nFrom {entry.source}: {entry.quote}" if entry.quote else ""
        facts = f"{entry.priority} priority, confidence {entry.confidence:.0%}, for the {entry.scope}, {entry.state}"
        return engine.signal(Page(id, f"{summary.entry_line(entry)}\n\n{facts}{said}"))
    tracked = _tracked(bench, id)
    span = tracked.span or tracked.item.span
    title = f"{id} {span or tracked.item.title}"
    engine.signal(Page(title, await original(bench.log.session, tracked), span.path if span else "text"))


@command("keep ID", "Keep an item until you drop it")
async def keep(engine: "Engine", id: str) -> None:
    bench = engine.conversation.bench
    if entry := bench.memory.entries.get(id):
        # The user vouches for it, so it is theirs.
        vouched = replace(entry, state="active", author="user", priority="high", confidence=1.0, successor="")
        if entry.state == "ended":
            vouched = replace(vouched, scope="session")
        return note(bench, vouched, typed=True)
    tracked = _tracked(bench, id)
    moved = await _moved(bench, tracked) if tracked.gone or not tracked.span else None
    bench.log.record(Marked(id, "kept"))
    if moved:
        bench.log.record(moved)
    for path in tracked.quotes:
        await file_sync.sync_file(bench, path)
    engine.signal(Notice(f"Keeping {id}, {clip(tracked.item.title, 60)}."))


@command("restore ID", "Bring back an item or a retired entry")
async def restore(engine: "Engine", id: str) -> None:
    await keep(engine, id)


@command("drop ID", "Take an item out of the next request, or retire an entry")
async def drop(engine: "Engine", id: str) -> None:
    bench = engine.conversation.bench
    if entry := bench.memory.entries.get(id):
        return note(bench, replace(entry, state="retired"), typed=True)
    tracked = _tracked(bench, id)
    if tracked.gone or tracked.item.kind == "prompt":
        raise HarnessError(f"{id} has already left." if tracked.gone else "The model cannot work without its prompt.")
    bench.log.record(Marked(id, "dropped"))
    engine.signal(Notice(f"Dropped {id}, {clip(tracked.item.title, 60)}. /restore {id} brings it back."))


@command("context", "List what the next request holds")
async def context(engine: "Engine", _: str) -> None:
    bench = engine.conversation.bench
    manifest, lines = assembly.manifest(bench.memory, bench.budget, time.time()), []
    for layer, name in enumerate(LAYER_NAMES):
        lines.append(f"L{layer} {name}: {thousands(manifest.tokens[layer])} of {thousands(manifest.budgets[layer])}")
        for row in manifest.rows:
            if row.layer == layer:
                title = summary.entry_line(row.entry)[2:] if row.entry else clip(row.title, 60)
                state = {"live": "", "expired": "expired, still sent: ", "gone": "gone: "}[row.state]
                lines.append(f"  {row.id:<5}{row.tokens:>6}  {title}  ({state}{row.explanation})")
    engine.signal(Page("Working memory", "\n".join([*lines, *manifest.warnings])))


@command("repack", "Preview a repack, then make it", quiet=True)
async def repack(engine: "Engine", _: str) -> None:
    conversation = engine.conversation
    if not conversation.bench.memory.messages:
        raise HarnessError("Nothing has been sent yet, so there is nothing to repack.")
    await file_sync.sync(conversation.bench)
    plan = await conversation.plan_repack("you asked")
    before, after = (thousands(size * conversation.bench.memory.meter.scale) for size in (plan.before, plan.after))
    title = f"Repack {before} tokens to {after}? {counted(len(plan.left), 'item')} would go."
    lines = [f"{each.id:<5}{each.tokens:>6} tokens  {clip(each.title, 50)}: {each.why}" for each in plan.left]
    body = "\n".join([*lines, "The next request is then billed without the cache."])
    if engine.launch.yes or await conversation.questions.confirm(title, body):
        await file_sync.sync(conversation.bench)
        await conversation.repack("you asked")


def _tracked(bench: Bench, id: str) -> TrackedItem:
    if (tracked := bench.memory.find(id)) is None:
        raise HarnessError(f"There is no item {id}. /context lists them.")
    return tracked


async def _moved(bench: Bench, tracked: TrackedItem) -> FileChanged | None:
    """Where code that had left is now. Its file was not followed meanwhile."""
    if (span := tracked.span or tracked.item.span) is None:
        return None
    old, now = await file_sync.lines_at(bench, span.path, span.version), await file_sync.capture(bench, span.path)
    hunks = changed_blocks(old, now.lines)
    bench.log.session.put_nodes(now.nodes)
    moved = corrections.follow(span, hunks, old, now.lines, now.version)
    return FileChanged(span.path, {tracked.item.id: moved}, needs_repack=not tracked.gone)
