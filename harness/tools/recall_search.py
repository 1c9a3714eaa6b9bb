"""Searches what was said and what commands printed, and returns enough around each match to act on."""

import re
from dataclasses import dataclass

from harness.context import code, layout
from harness.context.tracked import TrackedItem
from harness.llm.tokens import count
from harness.records.marks import marker
from harness.retrieval.text import terms

MOST_TOKENS = 3000
MOST_MATCHES = 20
WHOLE_WORDS = 800  # tokens; a message or a reply this short comes whole
WHOLE_OUTPUT = 250
LINES_BEFORE, LINES_AFTER = 5, 8
LONGEST_LINE = 500  # characters


@dataclass(frozen=True)
class RecallMatch:
    score: int
    tracked: TrackedItem
    lines: list[str]
    index: int  # of the line; the call itself counts as the first


def search(texts: list[tuple[TrackedItem, list[str]]], query: str, tokens: int) -> str:
    """Lines with the whole query come first, then those with the most of its terms. `texts` has the newest first."""
    wanted = set(terms(query))
    # A stem can end in a letter that the word does not have.
    hints = [query, *(term[: max(len(term) - 1, 3)] for term in wanted)]
    likely = re.compile("|".join(map(re.escape, hints)), re.IGNORECASE)
    matches: list[RecallMatch] = []
    for tracked, lines in texts:
        subject = [(0, tracked.call.subject)] if tracked.call else []
        for index, line in [*subject, *enumerate(lines)]:
            score = _score(line, query, wanted) if likely.search(line) else 0
            if score:
                matches.append(RecallMatch(score, tracked, lines, index))
        matches = sorted(matches, key=lambda match: -match.score)[:MOST_MATCHES]
    good = [match for match in matches if match.score * 2 > matches[0].score]
    return _report(good, likely, min(tokens, MOST_TOKENS)) or "Nothing found."


def _score(line: str, query: str, wanted: set[str]) -> int:
    if query.casefold() in line.casefold():
        return len(wanted) + 1
    return len(wanted.intersection(terms(line)))


def _report(matches: list[RecallMatch], likely: re.Pattern[str], room: int) -> str:
    shown: dict[TrackedItem, set[int]] = {}
    lines_of = {match.tracked: match.lines for match in matches}
    omitted = []
    for match in matches:
        more = set(_surroundings(match)) - shown.get(match.tracked, set())
        size = count("\n".join(_narrowed(match, match.lines[index], likely) for index in more))
        if size <= room or not shown:
            shown.setdefault(match.tracked, set()).update(more)
            room -= size
        else:
            omitted.append(f"{match.tracked.id}:{match.index + 1}")
    parts = []
    for match in {match.tracked: match for match in matches if match.tracked in shown}.values():
        lines = lines_of[match.tracked]
        for first, last in code.runs(shown[match.tracked]):
            parts.append(marker(f"{layout.stub(match.tracked)}, lines {first + 1}-{last + 1} of {len(lines)}"))
            parts += [_narrowed(match, line, likely) for line in lines[first : last + 1]]
    if omitted:
        parts.append(marker(f"more at {', '.join(omitted)}"))
    return "\n".join(parts)


def _comes_whole(match: RecallMatch) -> bool:
    item = match.tracked.item
    return not item.original and item.tokens <= (WHOLE_OUTPUT if item.kind == "output" else WHOLE_WORDS)


def _surroundings(match: RecallMatch) -> range:
    if _comes_whole(match):
        return range(len(match.lines))
    return range(max(match.index - LINES_BEFORE, 0), min(match.index + LINES_AFTER + 1, len(match.lines)))


def _narrowed(match: RecallMatch, line: str, likely: re.Pattern[str]) -> str:
    if len(line) <= LONGEST_LINE or _comes_whole(match):
        return line
    found = likely.search(line)
    start = max(found.start() - LONGEST_LINE // 2, 0) if found else 0
    return f"…{line[start : start + LONGEST_LINE]}…"
