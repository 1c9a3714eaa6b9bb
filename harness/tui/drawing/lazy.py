"""Lines that can be counted before they are drawn, so that only those in view cost time."""

import bisect
import itertools
from collections.abc import Callable, Sequence
from functools import cache

from textual.strip import Strip


class Deferred(Sequence[Strip]):
    """Lines of a known number, which are drawn when the first is asked for."""

    def __init__(self, length: int, draw: Callable[[], list[Strip]]) -> None:
        self._length = length
        self._lines = cache(draw)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, number: int) -> Strip:  # type: ignore[override]
        return self._lines()[number]


class Chain(Sequence[Strip]):
    """Several runs of lines as one, without reading any of them."""

    def __init__(self, *runs: Sequence[Strip]) -> None:
        self._runs = runs
        self._starts = list(itertools.accumulate(map(len, runs), initial=0))

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, number: int) -> Strip:  # type: ignore[override]
        at = bisect.bisect_right(self._starts, number) - 1
        return self._runs[at][number - self._starts[at]]
