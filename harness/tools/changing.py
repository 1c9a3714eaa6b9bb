"""What `edit` and `write` share: checks, approval, the checkpoint and the report."""

import asyncio

from harness.errors import HarnessError
from harness.records.marks import MARKER
from harness.retrieval.code.syntax import new_errors
from harness.tools import file_sync
from harness.tools.bench import Bench, Call
from harness.tools.tool import Result
from harness.workspace.files import edits
from harness.workspace.files.linediff import changed_blocks
from harness.workspace.files.paths import Place
from harness.workspace.files.reading import lines_of

CONTEXT_LINES = 3
MOST_ERRORS = 5


async def carry_out(call: Call, place: Place, change: edits.Change, given: str, *, approved: bool = False) -> Result:
    """`given` is the text that the model supplied, which its call keeps in view."""
    bench = call.bench
    if copied := next((found for found in MARKER.findall(given) if found not in change.old_text), None):
        raise HarnessError(f"Not written: {copied[:100]} is our marker for text left out. Supply the real text.")
    if not approved:
        await bench.gate.write(place, change)
    errors = asyncio.get_running_loop().run_in_executor(None, _new_errors, place.name, change)  # beside the write
    await call.commit()
    base = await _apply(bench, place, change)
    await file_sync.sync_file(bench, place.name, "edit")
    bench.library.changed({place.name})

    summary = f"+{change.added} -{change.removed}"
    new_lines = lines_of(change.new_text)
    blocks = changed_blocks(lines_of(change.old_text), new_lines)
    first, last = (blocks[0].new_start + 1, blocks[-1].new_end) if blocks else (1, 0)
    report = f"{'Created' if change.before is None else 'Changed'} {place.name}:{first}-{max(first, last)} ({summary})."
    text = "\n".join(filter(None, [report, change.note, *await errors]))
    result = Result(text, summary, subject=place.name, diff=change.diff, base=base)
    result.changed = {place.name: (change.added, change.removed)}
    if len(change.after) <= file_sync.LARGEST_FOLLOWED:
        snapshot = await file_sync.capture(bench, place.name)
        # The call shows all of `given`, unchanged lines too.
        before = "\n".join(new_lines[: max(first - given.count("\n") - 2, 0)])
        if given and (start := change.new_text.find(given, len(before))) >= 0:
            line = change.new_text.count("\n", 0, start) + 1
            first, last = min(first, line), max(last, line + given.count("\n"))
        first, last = max(first - CONTEXT_LINES, 1), min(last + CONTEXT_LINES, len(snapshot.lines))
        result.span = file_sync.span_of(bench, place.name, snapshot, first, last)
    return result


async def _apply(bench: Bench, place: Place, change: edits.Change) -> str:
    """Returns the version that was changed, if the model had read one."""
    await file_sync.sync_file(bench, place.name)
    is_known = place.name in bench.memory.read_versions and change.before
    base = bench.snapshots.take(place.name).version if is_known else ""
    await asyncio.to_thread(_write, bench, change)
    return base


def _write(bench: Bench, change: edits.Change) -> None:
    step = bench.checkpoints.record_edit(bench.memory.turn, change.path, change.before, change.after)
    try:
        edits.apply(change)
    except HarnessError:
        bench.checkpoints.retract(step)
        raise


def _new_errors(name: str, change: edits.Change) -> list[str]:
    errors = (
        new_errors(name, change.old_text, change.new_text) if len(change.after) <= file_sync.LARGEST_FOLLOWED else []
    )
    return [f"New syntax error at line {line}: {message}" for line, message in errors[:MOST_ERRORS]]
