"""Reads a file, without sending again what is in view."""

from msgspec import Struct

from harness.context import code
from harness.context.repack import room_for_result
from harness.errors import HarnessError
from harness.llm.tokens import count, fitting
from harness.records.marks import marker
from harness.records.text import counted
from harness.session import file_sync
from harness.session.needs import Reading
from harness.session.runtime import Runtime
from harness.tools.tool import Action, Result, Tool
from harness.workspace.files.paths import locate

UNASKED_TOKENS = 25_000  # the most that a read with no `limit` returns
LEAST_REPEAT = 12  # fewer lines than this are sent again: a range in one piece is easier to read


class ReadArguments(Struct):
    path: str
    offset: int = 1  # a negative one counts from the end
    limit: int = 0


async def plan(runtime: Runtime, arguments: ReadArguments) -> Action:
    place = locate(runtime.root, arguments.path)
    return Action(Reading(place), lambda _: _read(runtime, place.name, arguments))


async def _read(runtime: Runtime, path: str, arguments: ReadArguments) -> Result:
    snapshot = await file_sync.capture(runtime, path)
    lines = snapshot.lines
    first, asked_last = _asked_range(path, len(lines), arguments)
    room = room_for_result(runtime.memory, runtime.budget, count)
    if arguments.limit <= 0:
        room = min(room, UNASKED_TOKENS)
    last = first - 1 + fitting(lines[first - 1 : asked_last], room)

    if lines:
        subject = f"{path}:{first}-{last}"
        parts = [f"{subject} of {len(lines)}"]
    else:
        subject = path
        parts = [f"{path} is empty"]
    if snapshot.form:
        parts[0] += f" ({snapshot.form})"
    repeated = _repeated(runtime, path, snapshot.version, first, last)
    new = set(range(first, last + 1)) - repeated
    for start, end in sorted([*code.runs(repeated), *code.runs(new)]):
        if start in repeated:
            parts.append(marker(f"lines {start}-{end} are in view above, unchanged"))
        else:
            parts += lines[start - 1 : end]
    if last < asked_last:
        parts.append(marker(f"stopped at line {last} for room; go on from offset {last + 1}"))

    if snapshot.size > file_sync.LARGEST_FOLLOWED:
        return Result("\n".join(parts), subject=subject, trimming="none")
    summary = ""
    if lines and not new:
        summary = "already in view"
    span = file_sync.span_of(runtime, path, snapshot, first, last)
    return Result("\n".join(parts), summary, subject=subject, span=span)


def _asked_range(path: str, length: int, arguments: ReadArguments) -> tuple[int, int]:
    first = arguments.offset
    if first < 0:
        first += length + 1
    first = max(first, 1)
    if first > max(length, 1):
        raise HarnessError(f"{path} has only {counted(length, 'line')}.")
    if arguments.limit > 0:
        return first, min(first + arguments.limit - 1, length)
    return first, length


def _repeated(runtime: Runtime, path: str, version: str, first: int, last: int) -> set[int]:
    """The lines of the range that need not be sent again."""
    if not runtime.manages_context:
        return set()
    shown = code.lines_in_view(runtime.memory, path, version).intersection(range(first, last + 1))
    repeated: set[int] = set()
    for start, end in code.runs(shown):
        if (start, end) == (first, last) or end - start + 1 >= LEAST_REPEAT:
            repeated.update(range(start, end + 1))
    return repeated


READ = Tool(
    "read",
    "Read a text file, or `limit` lines from line `offset`.",
    ReadArguments,
    subject=lambda arguments: arguments.path,
    plan=plan,
    only_reads=True,
)
