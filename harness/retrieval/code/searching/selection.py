"""Picks the best files of a ranking, adds what they depend on, and says why each is there."""

from collections.abc import Callable

from harness.records.text import clip
from harness.retrieval.code.results import Hit
from harness.retrieval.code.searching import graph
from harness.retrieval.code.searching.query import Query
from harness.retrieval.code.searching.ranking import Ranking, best_of, score_of
from harness.retrieval.code.storage.snapshot import Snapshot
from harness.retrieval.code.symbols import Symbol

MOST_SYMBOLS = 5  # that merely match; those that the query names come on top
WEAKEST_SYMBOL = 0.6  # of the file's best
INHERITED = 0.32
SHORT_FILE, LONGEST_SYMBOL = 60, 300  # lines


class Selection:
    def __init__(self, snapshot: Snapshot, query: Query, ranking: Ranking, most_symbols: int) -> None:
        self._snapshot, self._query, self._ranking, self._most_symbols = snapshot, query, ranking, most_symbols
        self._shares: dict[int, float] = {}
        self.hits: dict[int, Hit] = {}

    def add_best(self, limit: int, threshold: float) -> None:
        for file in best_of(self._ranking.shares, limit):
            share = float(self._ranking.shares[file])
            if score_of(share, self._ranking.confidence) >= threshold:
                symbols = self._matching_symbols(file)
                self._add(file, share, self._reason(file, symbols), symbols)

    def add_dependencies(self, limit: int, threshold: float, depth: int, lines_of: Callable[[str], list[str]]) -> None:
        """The likeliest dependency of a hit inherits a part of its share, the next a third as much, and so on."""
        shares, parents = self._ranking.shares, list(self.hits)
        clarity = {file: share**4 for file, share in self._shares.items()}  # a doubtful hit brings nothing with it
        for _ in range(depth):
            known = set(self.hits)
            for parent in parents:
                used = self._dependencies(parent, lines_of) if clarity[parent] > 0.02 else {}
                for place, file in enumerate(sorted(used.keys() - self.hits.keys(), key=lambda file: -shares[file])):
                    inherited = INHERITED * clarity[parent] / 3**place
                    share = min(shares[file] + inherited, *self._shares.values())
                    if score_of(share, self._ranking.confidence) >= threshold and len(self.hits) < limit:
                        clarity[file] = inherited
                        symbols = [one for one in self._snapshot.outline(file).symbols if one.name in used[file]]
                        self._add(file, share, f"used by {self.hits[parent].path.rpartition('/')[2]}", symbols)
            parents = [file for file in self.hits if file not in known]

    def _dependencies(self, file: int, lines_of: Callable[[str], list[str]]) -> dict[int, list[str]]:
        """What the hit's best symbol uses; in a short file, what any of it uses."""
        hit = self.hits[file]
        lines = lines_of(hit.path)
        if len(lines) > SHORT_FILE and hit.symbols:
            lines = lines[hit.symbols[0].first - 1 : hit.symbols[0].last]
        return graph.used_by(self._snapshot, file, "\n".join(lines[:LONGEST_SYMBOL]))

    def _add(self, file: int, share: float, reason: str, symbols: list[Symbol]) -> None:
        signals = {name: round(float(values[file]), 2) for name, values in self._ranking.signals.items()}
        self._shares[file] = share
        self.hits[file] = Hit(
            self._snapshot.paths[file],
            round(score_of(share, self._ranking.confidence), 3),
            clip(reason, 60),
            {name: points for name, points in signals.items() if points},
            symbols[: self._most_symbols],
            sorted(self._snapshot.tags[file]),
        )

    def _matching_symbols(self, file: int) -> list[Symbol]:
        symbols, spans, _ = self._snapshot.outline(file)
        start = self._snapshot.first_chunks[file]
        scores = self._ranking.chunks[start : start + len(spans)]
        best = best_of(scores * (scores >= WEAKEST_SYMBOL * scores.max(initial=0)), MOST_SYMBOLS)
        matching = [
            symbols[owner] if owner >= 0 else Symbol("", "", first, last, "")
            for first, last, owner in map(spans.__getitem__, best)
        ]
        if self._is_by_meaning(file) and self._ranking.similarity:
            closest = self._ranking.similarity.closest_symbol(self._snapshot, file)
            matching[:0] = symbols[closest : closest + 1] if closest is not None else []
        headline = self._query.headline.names | (self._query.words if len(self._query.words) == 1 else set())
        named = [symbol for symbol in symbols if symbol.name.lower() in headline]
        return list(dict.fromkeys([*(symbol for symbol in matching if symbol in named), *named, *matching]))

    def _is_by_meaning(self, file: int) -> bool:
        signals = self._ranking.signals
        return "meaning" in signals and 2 * signals["meaning"][file] > sum(values[file] for values in signals.values())

    def _reason(self, file: int, symbols: list[Symbol]) -> str:
        signals = {name: values[file] for name, values in self._ranking.signals.items()}
        if signals["traceback"]:
            return "in the traceback"
        if signals["named"] or signals["mentioned"] >= 1:
            return "named in the message"
        if defined := [symbol for symbol in symbols if symbol.name.lower() in self._query.whole.names]:
            return f"defines {defined[0].qualified}"
        if self._is_by_meaning(file):
            return "close in meaning"
        if symbols and symbols[0].name:
            return f"matches {symbols[0].qualified}"
        return "its text matches" if signals["text"] else "its path matches"
