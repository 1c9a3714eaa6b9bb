"""What a file's change means for the request: where the lines in view are now, and what the model must be told."""

from collections.abc import Sequence

from msgspec.structs import replace

from harness.context import quotes
from harness.context.memory import Memory
from harness.context.task import Lines
from harness.records.events import FileChanged
from harness.records.items import Hunk, Item, Span
from harness.records.marks import Count, fenced, marker
from harness.records.text import clip

LARGEST_NOTICE = 1500  # tokens; past this, a repack shows the new text in place of the old
MOST_QUOTES = 60


def follow(span: Span, changes: Sequence[Hunk], old: Lines, new: Lines, version: str) -> Span:
    """Where the lines of `span` are after `changes`."""
    if span.whole:
        return replace(span, first=1, last=len(new), version=version)
    if any(hunk.touches(span) for hunk in changes):  # to a diff, code that moved is a deletion and an insertion
        held = list(old[span.first - 1 : span.last])
        starts = [n for n, line in enumerate(new) if held and line == held[0] and list(new[n : n + len(held)]) == held]
        if len(starts) == 1 and sum(map(len, held)) >= 40:
            return replace(span, first=starts[0] + 1, last=starts[0] + len(held), version=version)
    first, last = span.first, span.last
    for hunk in changes:
        shift = hunk.new_end - hunk.old_end
        # An end that lies inside a larger change keeps its offset, so that a rewrite does not swell the span.
        if hunk.old_end < span.first:
            first = span.first + shift
        elif hunk.old_start < span.first:
            first = min(hunk.new_start + span.first - hunk.old_start, hunk.new_end + 1)
        if hunk.old_start < span.last:
            inside = min(hunk.new_start + span.last - hunk.old_start, hunk.new_end)
            last = span.last + shift if hunk.old_end <= span.last else inside
    return replace(span, first=first, last=last, version=version)


class Comparison:
    """One file, as the request shows it and as it is now. `old` is empty when only output quotes the file."""

    def __init__(self, memory: Memory, path: str, old: Lines, new: Lines, version: str, hunks: Sequence[Hunk]) -> None:
        self.hunks = hunks
        self.memory, self.path, self.old, self.new, self.version = memory, path, old, new, version
        slots = memory.slots.values()
        self.spans = {
            slot.item.id: span
            for slot in slots
            if (span := slot.span) and span.path == path and span.version != version
        }
        quoted = {slot.item.id: lines for slot in slots if (lines := slot.quotes.get(path))}
        present = set(map(str.strip, new)) if quoted else set()
        self.lost = {line: place for lines in quoted.values() for line, place in lines.items() if line not in present}
        self.touched = (
            *(id for id, span in self.spans.items() if any(hunk.touches(span) for hunk in self.hunks)),
            *(id for id, lines in quoted.items() if not present.issuperset(lines)),
        )

    def __bool__(self) -> bool:
        return bool(self.spans or self.lost or self.path in self.memory.missing)

    def silent(self) -> FileChanged:
        """After the model's own edit, which is its own correction."""
        spans = {id: follow(span, self.hunks, self.old, self.new, self.version) for id, span in self.spans.items()}
        return FileChanged(self.path, dict(spans), self.touched, tuple(self.lost))

    def corrected(self, count: Count) -> FileChanged:
        shown = [hunk for hunk in self.hunks if any(map(hunk.touches, self.spans.values()))]
        diff = [line for hunk in shown for line in self._diff(hunk)]
        removed = {line[1:].strip() for line in diff if line.startswith("-")}
        unexplained = [line for line in self.lost if line not in removed]
        for line in unexplained[:MOST_QUOTES]:
            now = quotes.successor(line, self.lost[line], self.new)
            diff += ["@@ @@", f"-{line}"] if now is None else [f"@@ +{now + 1} @@", f"-{line}", f"+{self.new[now]}"]
        body = "\n".join(diff)
        if self.path in self.memory.missing:
            return replace(self._told("is back on disk; the code above is its text", count), needs_repack=True)
        if not diff:
            return self._told(f"changed on disk outside the lines in view; it now has {len(self.new)} lines", count)
        if len(unexplained) > MOST_QUOTES or len(body) > LARGEST_NOTICE * 8 or count(body) > LARGEST_NOTICE:
            return replace(
                self._told("changed on disk; all that is shown of it above is current", count), needs_repack=True
            )
        return self._told("changed on disk; this diff supersedes its earlier text", count, diff)

    def unrefreshed(self, count: Count) -> FileChanged:
        """When settings ask for no diffs. Pins are current all the same."""
        event = self._told("changed on disk; its earlier text is void, so read it again", count)
        spans = {id: span if self.memory.slots[id].held else None for id, span in event.spans.items()}
        return replace(event, spans=spans, needs_repack=any(spans.values()))

    def missing(self, what: str, count: Count) -> FileChanged:
        """Pins keep their lines, in case the file comes back."""
        event = self._told(f"{what}; its earlier text is void", count)
        spans = {id: span if self.memory.slots[id].held else None for id, span in self.spans.items()}
        return replace(event, spans=spans, missing=any(spans.values()))

    def renamed(self, path: str, count: Count) -> FileChanged:
        event = self._told(f"was renamed to {path}", count)
        spans: dict[str, Span | None] = {id: replace(span, path=path) for id, span in self.spans.items()}
        return replace(event, spans=spans, touched=tuple(id for id in event.touched if id not in spans))

    def _diff(self, hunk: Hunk) -> list[str]:
        start, end, new_start, new_end = hunk
        # The line before is context; it cannot belong to another hunk.
        return [
            f"@@ -{start + 1},{end - start} +{new_start + 1},{new_end - new_start} @@",
            *(f" {line}" for line in self.old[max(start - 1, 0) : start]),
            *(f"-{line}" for line in self.old[start:end]),
            *(f"+{line}" for line in self.new[new_start:new_end]),
        ]

    def _told(self, what: str, count: Count, diff: Sequence[str] = ()) -> FileChanged:
        text = marker(f"{self.path} {what}") + ("\n" + fenced("\n".join(diff), "diff") if diff else "")
        title = clip(f"{self.path} {what.partition(';')[0]}", 200)
        shown = {self.path: quotes.quoted(self.new, (line[1:] for line in diff if line[0] in "+ "))} if diff else {}
        notice = Item(self.memory.new_id("r"), "notice", title, text, count(text), "a file changed", quotes=shown)
        return replace(self.silent(), notice=notice, summary=f"{title}; the model is told.")
