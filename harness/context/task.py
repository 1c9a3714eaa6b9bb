"""L2: the code in view, and what leaves when the layer is over its budget."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

from harness.context.memory import Memory
from harness.context.tracked import TrackedItem
from harness.records.items import Span
from harness.records.marks import fenced

Lines = Sequence[str]
Files = Mapping[str, Lines]  # path -> its lines as they are now

LEAST_REPEAT = 12  # fewer lines than this are sent again: a range in one piece is easier to read


def in_view(memory: Memory, path: str, version: str) -> set[int]:
    """The lines that the request shows exactly as they are now."""
    spans = (slot.span for slot in memory.of_kind("code", "pin") if slot.verbatim and slot.mark != "dropped")
    return {line for span in spans if span and (span.path, span.version) == (path, version) for line in numbers(span)}


def overlapping(memory: Memory, span: Span) -> tuple[str, ...]:
    return tuple(
        slot.item.id
        for slot in memory.of_kind("code")
        if (held := slot.span) and held.path == span.path and held.first <= span.last and span.first <= held.last
    )


def numbers(span: Span) -> range:
    return range(span.first, span.last + 1)


def runs(lines: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Consecutive lines as (first, last)."""
    for _, run in itertools.groupby(enumerate(sorted(lines)), key=lambda pair: pair[1] - pair[0]):
        found = [line for _, line in run]
        yield found[0], found[-1]


def block(path: str, first: int, last: int, lines: Lines, note: str = "") -> str:
    body = "\n".join(lines[first - 1 : last])
    return f"### {path}:{first}-{last} of {len(lines)}{note}\n{fenced(body)}"


def by_worth(memory: Memory) -> list[TrackedItem]:
    """Code and retrieved items that may be evicted: code first, and the most recently used first."""
    slots = (slot for slot in memory.of_kind("code", "pin", "passage", "reference") if not slot.held)
    return sorted(slots, key=lambda slot: (slot.item.kind == "reference", -slot.used, slot.tokens))


def expired(memory: Memory, budget: int) -> Iterator[tuple[str, str]]:
    read = {slot.span.path for slot in memory.of_kind("code", "pin") if slot.span and slot.task == memory.task}
    room = budget - sum(slot.tokens for slot in memory.slots.values() if slot.item.layer == 2 and slot.held)
    room -= sum(slot.tokens for slot in memory.of_kind("prose") if slot.task == memory.task)
    for slot in by_worth(memory):
        item = slot.item
        if slot.mark == "released" and item.kind == "pin":
            yield item.id, "you unpinned it"
        elif item.kind == "code" and slot.span is None:
            yield item.id, "its file changed or is gone"
        elif not memory.is_seen(slot):
            room -= slot.tokens
        elif item.kind == "reference" and (slot.lost or item.title in read):
            yield item.id, "its file changed" if slot.lost else "its file was read"
        elif slot.task == memory.task and (room := room - slot.tokens) < 0:
            yield item.id, "least recently used, and the layer is over its budget"
