"""Compares texts line by line, in time that grows with their length and no faster."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count, islice
from operator import ne
from typing import NamedTuple

from rapidfuzz.distance import Indel, Prefix

from harness.records import hunks
from harness.records.items import Hunk

WINDOW = 4000  # lines compared at once; a larger insertion still gives a true diff, but not the shortest
TRUSTED = WINDOW * 3 // 4  # matches nearer the edge may be better made in the next window
LEAST_ADVANCE = WINDOW // 4
FORCED_ADVANCE = WINDOW // 2
CONTEXT = 3
MAX_DIFF_LINES = 400
MAX_LINE_CHARACTERS = 400
BEFORE_FOCUS = MAX_LINE_CHARACTERS // 4


class Diff(NamedTuple):
    text: str
    added: int
    removed: int


def lines_with_endings(text: str) -> list[str]:
    *lines, last = text.split("\n")
    ended = [line + "\n" for line in lines]
    if last:
        ended.append(last)
    return ended


def changed_blocks(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    blocks = []
    old_at = new_at = 0
    for old_start, new_start, size in [*_equal_runs(old, new), (len(old), len(new), 0)]:
        if (old_start, new_start) != (old_at, new_at):
            blocks.append(Hunk(old_at, old_start, new_at, new_start))
        old_at, new_at = old_start + size, new_start + size
    return blocks


def unified(old_text: str, new_text: str, name: str) -> Diff:
    """A diff for reading: long lines and long diffs are cut, and say so. The counts are whole."""
    old, new = lines_with_endings(old_text), lines_with_endings(new_text)
    blocks = changed_blocks(old, new)
    if not blocks:
        return Diff("", 0, 0)
    added = sum(block.new_end - block.new_start for block in blocks)
    removed = sum(block.old_end - block.old_start for block in blocks)
    lines = list(islice(_diff_lines(old, new, blocks[:MAX_DIFF_LINES]), MAX_DIFF_LINES + 1))
    if len(lines) > MAX_DIFF_LINES:
        lines[-1] = f"… the diff is cut here; in all it adds {added} lines and removes {removed}\n"
    return Diff(header(name) + "".join(lines), added, removed)


def header(name: str) -> str:
    return f"--- {name}\n+++ {name}\n"


def excerpt(line: str, focus: int = 0) -> str:
    """A bounded part of a line, around the column `focus`."""
    if len(line) <= MAX_LINE_CHARACTERS:
        return line
    start = max(0, focus - BEFORE_FOCUS)
    end = start + MAX_LINE_CHARACTERS
    part = line[start:end]
    if start > 0:
        part = f"…{part}"
    if end < len(line):
        part = f"{part}…"
    return part


def _equal_runs(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    """Where each run starts in `old` and in `new`, and its length."""
    shortest = min(len(old), len(new))
    head = _equal_at_start(old, new, shortest)
    tail = min(_equal_at_start(reversed(old), reversed(new), shortest), shortest - head)
    old_end, new_end = len(old) - tail, len(new) - tail
    numbers: dict[str, int] = {}  # rapidfuzz would compare the hashes of strings, and those can collide

    def window(lines: Sequence[str], start: int, end: int) -> list[int]:
        return [numbers.setdefault(line, len(numbers)) for line in lines[start : min(start + WINDOW, end)]]

    yield 0, 0, head
    old_at = new_at = head
    while old_at < old_end and new_at < new_end:
        left, right = window(old, old_at, old_end), window(new, new_at, new_end)
        runs = Indel.editops(left, right).as_matching_blocks()[:-1]
        is_last_window = old_at + len(left) == old_end and new_at + len(right) == new_end
        if not is_last_window:
            runs = [run for run in runs if max(run.a, run.b) < TRUSTED] or runs
        old_used = new_used = 0
        for run in runs:
            yield old_at + run.a, new_at + run.b, run.size
            old_used, new_used = run.a + run.size, run.b + run.size
        if max(old_used, new_used) < LEAST_ADVANCE:
            old_used = max(old_used, min(len(left), FORCED_ADVANCE))
            new_used = max(new_used, min(len(right), FORCED_ADVANCE))
        old_at += old_used
        new_at += new_used
    yield old_end, new_end, tail


def _equal_at_start(old: Iterable[str], new: Iterable[str], shortest: int) -> int:
    differing = compress(count(), map(ne, old, new))  # a loop in Python is too slow for a million lines
    return next(differing, shortest)


def _diff_lines(old: list[str], new: list[str], blocks: list[Hunk]) -> Iterator[str]:
    for group in hunks.grouped(blocks, CONTEXT):
        whole = hunks.with_context(group, CONTEXT, len(old))
        yield hunks.header(whole) + "\n"
        at = whole.old_start
        for block in group:
            removed, added = old[block.old_start : block.old_end], new[block.new_start : block.new_end]
            focus = 0
            if removed and added:
                focus = Prefix.similarity(removed[0], added[0])
            yield from _marked(" ", old[at : block.old_start])
            yield from _marked("-", removed, focus)
            yield from _marked("+", added, focus)
            at = block.old_end
        yield from _marked(" ", old[at : whole.old_end])


def _marked(sign: str, lines: list[str], focus: int = 0) -> Iterator[str]:
    for line in lines:
        yield sign + excerpt(line.removesuffix("\n"), focus) + "\n"
        focus = 0  # it is a column of the first line
        if not line.endswith("\n"):
            yield "\\ No newline at end of file\n"
