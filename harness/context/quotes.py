"""Lines of a file that output shows, as grep's does. No copy of such a file is kept: only where the lines stood."""

import zlib
from collections.abc import Iterable, Sequence

from rapidfuzz import fuzz, process

from harness.records.items import Quotes

LEAST_QUOTE = 8  # characters; shorter lines, such as "else:", say nothing about a file
NEARBY = 40  # lines
MOST_ALIKE = 10  # lines from anywhere in the file that are considered too
# A candidate's score is its likeness in per cent, with these.
NEIGHBOUR_BONUS = 45
PENALTY_PER_LINE = 0.5  # of distance
LEAST_SCORE = 60
FINGERPRINTS = 997
NO_LINE = -1


def quoted(lines: Sequence[str], shown: Iterable[str]) -> Quotes:
    """Those of `shown` that are among a file's `lines`."""
    wanted = {line for line in map(str.strip, shown) if len(line) >= LEAST_QUOTE}
    found = {line: index for index, line in enumerate(map(str.strip, lines)) if line in wanted}
    return {
        line: (index, _fingerprint(lines, index - 1), _fingerprint(lines, index + 1)) for line, index in found.items()
    }


def successor(line: str, place: tuple[int, int, int], new: Sequence[str]) -> int | None:
    """The index of what `line` has become: a line that is like it, near it, and has its neighbours."""
    index, before, after = place

    def score(candidate: int) -> float:
        points = fuzz.ratio(line, new[candidate].strip())
        if _fingerprint(new, candidate - 1) == before:
            points += NEIGHBOUR_BONUS
        if _fingerprint(new, candidate + 1) == after:
            points += NEIGHBOUR_BONUS
        distance = min(abs(candidate - index), NEARBY)
        return points - PENALTY_PER_LINE * distance

    nearby = range(max(index - NEARBY, 0), min(index + NEARBY, len(new)))
    matches = process.extract(line, new, scorer=fuzz.ratio, processor=str.strip, limit=MOST_ALIKE)
    alike = [position for _, _, position in matches]
    best = max([*nearby, *alike], key=score, default=None)
    if best is None or score(best) < LEAST_SCORE:
        return None
    return best


def _fingerprint(lines: Sequence[str], index: int) -> int:
    """Short enough to give nothing of the line away."""
    if not 0 <= index < len(lines):
        return NO_LINE
    return zlib.crc32(lines[index].strip().encode(errors="replace")) % FINGERPRINTS
