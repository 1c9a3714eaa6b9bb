"""The code in view: which lines the request shows, and how they are written."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

from harness.context.memory import Memory
from harness.records.items import Span
from harness.records.marks import fenced

Lines = Sequence[str]
Files = Mapping[str, Lines]  # path -> its lines as they are now


def lines_in_view(memory: Memory, path: str, version: str) -> set[int]:
    """The lines that the request shows exactly as they are now."""
    shown: set[int] = set()
    for tracked in memory.of_kind("code", "pin"):
        span = tracked.span
        if span and (span.path, span.version) == (path, version) and tracked.verbatim and not tracked.is_dropped:
            shown.update(line_numbers(span))
    return shown


def is_in_view(memory: Memory, span: Span) -> bool:
    return lines_in_view(memory, span.path, span.version).issuperset(line_numbers(span))


def overlapping(memory: Memory, span: Span) -> tuple[str, ...]:
    """The ids of the code in view that shares a line with `span`."""
    found = []
    for tracked in memory.of_kind("code"):
        held = tracked.span
        if held and held.path == span.path and held.first <= span.last and span.first <= held.last:
            found.append(tracked.id)
    return tuple(found)


def line_numbers(span: Span) -> range:
    return range(span.first, span.last + 1)


def runs(numbers: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Consecutive line numbers as (first, last)."""
    for _, run in itertools.groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0]):
        found = [number for _, number in run]
        yield found[0], found[-1]


def block(path: str, first: int, last: int, lines: Lines, note: str = "") -> str:
    heading = f"### {path}:{first}-{last} of {len(lines)}"
    if note:
        heading += f", {note}"
    return heading + "\n" + fenced("\n".join(lines[first - 1 : last]))
