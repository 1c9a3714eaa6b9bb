"""Compares texts line by line, in time that grows with their length and no faster."""

from collections.abc import Iterator, Sequence
from itertools import compress, count, islice
from operator import ne
from typing import NamedTuple

from rapidfuzz.distance import Indel, Prefix

from harness.records import hunks
from harness.records.items import Hunk

WINDOW = 4000  # lines compared at once; a larger insertion still gives a true diff, but not the shortest
CONTEXT = 3
MAX_DIFF_LINES = 400
MAX_LINE_CHARACTERS = 400


class Diff(NamedTuple):
    text: str
    added: int
    removed: int


def lines_with_endings(text: str) -> list[str]:
    *lines, last = text.split("\n")
    return [line + "\n" for line in lines] + ([last] if last else [])


def changed_blocks(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    blocks, old_at, new_at = [], 0, 0
    for old_start, new_start, size in [*_equal_runs(old, new), (len(old), len(new), 0)]:
        if (old_start, new_start) != (old_at, new_at):
            blocks.append(Hunk(old_at, old_start, new_at, new_start))
        old_at, new_at = old_start + size, new_start + size
    return blocks


def unified(old_text: str, new_text: str, name: str) -> Diff:
    """A diff for reading: long lines and long diffs are cut, and say so. The counts are whole."""
    old, new = lines_with_endings(old_text), lines_with_endings(new_text)
    if not (blocks := changed_blocks(old, new)):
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
    start = max(0, focus - MAX_LINE_CHARACTERS // 4)
    end = start + MAX_LINE_CHARACTERS
    part = line[start:end]
    if start > 0:
        part = f"…{part}"
    if end < len(line):
        part = f"{part}…"
    return part


def _equal_runs(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    i = j = next(compress(count(), map(ne, old, new)), shortest := min(len(old), len(new)))
    tail = min(next(compress(count(), map(ne, reversed(old), reversed(new))), shortest), shortest - i)
    numbers: dict[str, int] = {}  # rapidfuzz would compare the hashes of strings, and those can collide
    a_end, b_end = len(old) - tail, len(new) - tail
    yield 0, 0, i
    while i < a_end and j < b_end:
        windows = old[i : min(i + WINDOW, a_end)], new[j : min(j + WINDOW, b_end)]
        left, right = ([numbers.setdefault(line, len(numbers)) for line in lines] for lines in windows)
        runs = Indel.editops(left, right).as_matching_blocks()[:-1]
        if i + len(left) < a_end or j + len(right) < b_end:  # matches near the edge may be better made next time
            runs = [run for run in runs if max(run.a, run.b) < WINDOW * 3 // 4] or runs
        yield from ((i + run.a, j + run.b, run.size) for run in runs)
        used = (runs[-1].a + runs[-1].size, runs[-1].b + runs[-1].size) if runs else (0, 0)
        if max(used) < WINDOW // 4:
            used = max(used[0], min(len(left), WINDOW // 2)), max(used[1], min(len(right), WINDOW // 2))
        i, j = i + used[0], j + used[1]
    yield a_end, b_end, tail


def _diff_lines(old: list[str], new: list[str], blocks: list[Hunk]) -> Iterator[str]:
    for group in hunks.grouped(blocks, CONTEXT):
        whole = hunks.with_context(group, CONTEXT, len(old))
        yield hunks.header(whole) + "\n"
        at = whole.old_start
        for block in group:
            removed, added = old[block.old_start : block.old_end], new[block.new_start : block.new_end]
            focus = Prefix.similarity(removed[0], added[0]) if removed and added else 0
            yield from _marked(" ", old[at : block.old_start])
            yield from _marked("-", removed, focus)
            yield from _marked("+", added, focus)
            at = block.old_end
        yield from _marked(" ", old[at : whole.old_end])


def _marked(sign: str, lines: list[str], focus: int = 0) -> Iterator[str]:
    for number, line in enumerate(lines):
        yield sign + excerpt(line.removesuffix("\n"), 0 if number else focus) + "\n"
        if not line.endswith("\n"):
            yield "\\ No newline at end of file\n"
