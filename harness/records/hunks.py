"""The frame of a unified diff, for the user's diffs and the model's corrections alike."""

from collections.abc import Sequence

from harness.records.items import Hunk


def grouped(changes: Sequence[Hunk], context: int) -> list[list[Hunk]]:
    """Changes whose lines of context would meet belong under one header."""
    groups: list[list[Hunk]] = []
    for change in changes:
        if not groups or change.old_start - groups[-1][-1].old_end > 2 * context:
            groups.append([])
        groups[-1].append(change)
    return groups


def with_context(group: Sequence[Hunk], context: int, old_length: int) -> Hunk:
    """All the lines that a group shows."""
    first, last = group[0], group[-1]
    before = min(context, first.old_start)
    after = min(context, old_length - last.old_end)
    return Hunk(first.old_start - before, last.old_end + after, first.new_start - before, last.new_end + after)


def header(shown: Hunk) -> str:
    return f"@@ -{_range(shown.old_start, shown.old_end)} +{_range(shown.new_start, shown.new_end)} @@"


def _range(start: int, end: int) -> str:
    if start == end:
        return f"{start},0"  # an empty range is named by the line before it
    return f"{start + 1},{end - start}"
