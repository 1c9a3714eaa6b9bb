"""Lines that can be counted before they are drawn, so that only those in view cost time."""

import bisect
import itertools
from collections.abc import Callable, Sequence
from functools import cache

from textual.strip import Strip


class Deferred(Sequence[Strip]):
    def __init__(self, length: int, draw: Callable[[], list[Strip]]) -> None:
        self._length, self._lines = length, cache(draw)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, number: int) -> Strip:  # type: ignore[override]
        return self._lines()[number]


class Chain(Sequence[Strip]):
    def __init__(self, *runs: Sequence[Strip]) -> None:
        self._runs, self._starts = runs, list(itertools.accumulate(map(len, runs), initial=0))

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, number: int) -> Strip:  # type: ignore[override]
        at = bisect.bisect_right(self._starts, number) - 1
        return self._runs[at][number - self._starts[at]]
