"""Merges two sets of changes to one file, by line, leaving every other byte as it is."""

from typing import NamedTuple

from harness.workspace.files.linediff import changed_blocks, lines_with_endings


class Replacement(NamedTuple):
    start: int
    end: int
    lines: list[str]


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """`base` with the changes of both sides, or None if they overlap or the file is not text."""
    if any(b"\0" in version for version in (base, ours, theirs)):
        return None
    lines, *sides = (lines_with_endings(version.decode("latin-1")) for version in (base, ours, theirs))
    hunks = [
        Replacement(block.old_start, block.old_end, side[block.new_start : block.new_end])
        for side in sides
        for block in changed_blocks(lines, side)
    ]
    merged: list[str] = []
    last = Replacement(0, 0, [])
    for hunk in sorted(hunks):
        if hunk == last:  # both sides made this change
            continue
        both_insert_here = bool(last.lines) and hunk.end == last.start
        if hunk.start < last.end or both_insert_here:
            return None
        merged += lines[last.end : hunk.start] + hunk.lines
        last = hunk
    merged += lines[last.end :]
    # A last line with no ending needs one if the other side added lines after it.
    ending = "\r\n" if b"\r\n" in base else "\n"
    ended = [line if line.endswith("\n") else line + ending for line in merged[:-1]]
    return "".join(ended + merged[-1:]).encode("latin-1")
