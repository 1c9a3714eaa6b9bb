"""Lines of a file that output shows, as grep's does. No copy of such a file is kept: only where the lines stood."""

import zlib
from collections.abc import Iterable, Sequence

from rapidfuzz import fuzz, process

from harness.records.items import Quotes

LEAST_QUOTE = 8  # characters; shorter lines, such as "else:", say nothing about a file
NEARBY = 40  # lines


def quoted(lines: Sequence[str], shown: Iterable[str]) -> Quotes:
    """Those of `shown` that are among a file's `lines`."""
    wanted = {line for line in map(str.strip, shown) if len(line) >= LEAST_QUOTE}
    found = {line: index for index, line in enumerate(map(str.strip, lines)) if line in wanted}
    return {line: (index, _print(lines, index - 1), _print(lines, index + 1)) for line, index in found.items()}


def successor(line: str, place: tuple[int, int, int], new: Sequence[str]) -> int | None:
    """The index of what `line` has become: a line that is like it, near it, and has its neighbours."""
    index, before, after = place

    def score(candidate: int) -> float:
        neighbours = (_print(new, candidate - 1) == before) + (_print(new, candidate + 1) == after)
        return fuzz.ratio(line, new[candidate].strip()) + 45 * neighbours - min(abs(candidate - index), NEARBY) / 2

    alike = (match[2] for match in process.extract(line, new, scorer=fuzz.ratio, processor=str.strip, limit=10))
    best = max([*range(max(index - NEARBY, 0), min(index + NEARBY, len(new))), *alike], key=score, default=None)
    return best if best is not None and score(best) >= 60 else None


def _print(lines: Sequence[str], index: int) -> int:
    """Short enough to give nothing of the line away."""
    return zlib.crc32(lines[index].strip().encode(errors="replace")) % 997 if 0 <= index < len(lines) else -1
