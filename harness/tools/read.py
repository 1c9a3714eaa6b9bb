"""Reads a file, without sending again what is in view."""

from msgspec import Struct

from harness.context import code
from harness.context.repack import room_for_result
from harness.errors import HarnessError
from harness.records.marks import marker
from harness.records.text import counted
from harness.tools import file_sync
from harness.tools.bench import Bench, Call, count
from harness.tools.tool import Result, Tool
from harness.workspace.files.paths import locate

LEAST_REPEAT = 12  # fewer lines than this are sent again: a range in one piece is easier to read
UNASKED_TOKENS = 25_000  # the most that a read with no `limit` returns


class Arguments(Struct):
    path: str
    offset: int = 1
    limit: int = 0


async def run(call: Call, arguments: Arguments) -> Result:
    bench = call.bench
    place = locate(bench.root, arguments.path)
    await bench.gate.read(place)
    snapshot = await file_sync.capture(bench, place.name)
    lines = snapshot.lines
    first = max(arguments.offset if arguments.offset >= 0 else len(lines) + 1 + arguments.offset, 1)
    if first > max(len(lines), 1):
        raise HarnessError(f"{place.name} has only {counted(len(lines), 'line')}.")
    asked = min(first + arguments.limit - 1, len(lines)) if arguments.limit > 0 else len(lines)
    room = room_for_result(bench.memory, bench.budget, count)
    last = first - 1 + fitting(lines[first - 1 : asked], room if arguments.limit > 0 else min(room, UNASKED_TOKENS))
    subject = f"{place.name}:{first}-{last}" if lines else place.name
    parts = [f"{subject} of {len(lines)}" if lines else f"{subject} is empty"]
    repeated = _repeated(bench, place.name, snapshot.version, first, last)
    for start, end in sorted([*code.runs(repeated), *code.runs(set(range(first, last + 1)) - repeated)]):
        is_repeat = start in repeated
        parts += [marker(f"lines {start}-{end} are in view above, unchanged")] if is_repeat else lines[start - 1 : end]
    if last < asked:
        parts.append(marker(f"stopped at line {last} for room; go on from offset {last + 1}"))
    if snapshot.size > file_sync.LARGEST_FOLLOWED:
        return Result("\n".join(parts), subject=subject, trimming="none")
    span = file_sync.span_of(bench, place.name, snapshot, first, last)
    summary = "already in view" if lines and len(repeated) > last - first else ""
    return Result("\n".join(parts), summary, subject=subject, span=span)


def fitting(lines: list[str], tokens: int) -> int:
    """How many of the first lines fit; at least one."""
    taken, stride = 0, 256
    while stride and taken < len(lines):
        if (size := count("\n".join(lines[taken : taken + stride])) + 1) <= tokens:
            taken, tokens = taken + stride, tokens - size
        else:
            stride //= 2
    return min(max(taken, 1), len(lines))


def _repeated(bench: Bench, path: str, version: str, first: int, last: int) -> set[int]:
    shown = code.lines_in_view(bench.memory, path, version) if bench.managed else set()
    runs = code.runs(shown.intersection(range(first, last + 1)))
    worth_it = (run for run in runs if run == (first, last) or run[1] - run[0] + 1 >= LEAST_REPEAT)
    return {line for start, end in worth_it for line in range(start, end + 1)}


READ = Tool(
    "read",
    "Read a text file, or `limit` lines from line `offset`.",
    Arguments,
    {"path": "string", "offset": "integer", "limit": "integer"},
    lambda arguments: arguments.path,
    run,
)
