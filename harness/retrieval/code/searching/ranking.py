"""Weighs the signals into one score a file."""

import math
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from harness.retrieval.code.languages import type_names
from harness.retrieval.code.searching import graph
from harness.retrieval.code.searching.glossary import gloss
from harness.retrieval.code.searching.query import Query
from harness.retrieval.code.searching.signals import Evidence, Matches, gather
from harness.retrieval.code.storage.postings import Array
from harness.retrieval.code.storage.snapshot import IndexSnapshot
from harness.retrieval.code.storage.vectors import Similarity

# Fitted to bug reports by `tests.benchmarks.retrieval`; a point multiplies a file's odds by e.
WEIGHTS = {
    "text": 3.8,
    "symbol": 1.9,
    "phrases": 2.8,
    "names": 0.8,
    "path": 0.9,
    "file name": 2.1,
    "module": 0.9,
    "defines": 0.3,
    "named": 3.4,
    "mentioned": 0.9,
    "traceback": 1.5,
    "tested": 0.9,
    "looked up": 5.0,  # set by hand: no bug report is a bare name
}
PENALTIES = {
    "declarations": 2,
    "empty": 3,
    "legacy": 3,
    "vendored": 4,
    "text": 4,
    "example": 5,
    "test": 6,
    "docs": 6,
    "generated": 8,
    "data": 8,
}
ON_REQUEST = frozenset({"config", "style"})  # left out, unless no other kind of file matches
BUILT_IN = ON_REQUEST.union(PENALTIES)
WANTED_KIND = 2
NAMED_FIRST, NAMED_SHARE = 3, 0.3  # the points, and the least share, of a file that the headline names
SHARE_TO_SCORE = 0.078  # the power that puts a file with an 8% share of the evidence at 0.82
ENOUGH_HELD, ENOUGH_SAID = 0.45, (1.8, 2.8)  # the part that the best file must hold, of a query clipped to this size
MUCH_HELD, MUCH_SAID = 0.55, (1.5, 4.5)  # likewise, to leave no doubt
MUCH_HELD_GLOSSED = 0.3  # a gloss brings spare words that no file need hold
ENOUGH_SIMILARITY, LEAST_SIMILARITY = 0.42, 0.15
MEANING, MEANING_IN_DOUBT, DISCOUNT = 7, 24, 0.7
UNKNOWN_CLOSENESS = 0.7  # of the closest file; tests and new files have no vectors
BEST_TESTS = 5


class Ranking(NamedTuple):
    shares: Array  # of the evidence, from 0 to 1
    confidence: float  # that the query is about this project at all
    signals: dict[str, Array]  # in points
    chunks: Array
    similarity: Similarity | None
    matches: Matches
    passes_filters: Array  # `tag:` and `type:`


def score_of(share: float, confidence: float) -> float:
    return float(min(share, 1) ** SHARE_TO_SCORE * confidence)


def rank(snapshot: IndexSnapshot, query: Query, compare: Callable[[], Similarity | None]) -> Ranking:
    """Embeddings are consulted only if the words leave doubt, and count for more as the doubt grows."""
    priors = _by_kind(snapshot, lambda tags: _prior(tags, query))
    evidence = gather(snapshot, query, priors >= 0)
    signals = {name: values * WEIGHTS[name] for name, values in evidence.signals.items()}
    lexical = _sum(signals)
    signals["named"][evidence.named] += NAMED_FIRST
    is_test = _by_kind(snapshot, lambda tags: "test" in tags)
    signals["tested"] = WEIGHTS["tested"] * _tested(snapshot, np.where(is_test, lexical, 0))
    asked_for = evidence.named | evidence.sole_definer
    priors = np.where(asked_for, priors.clip(min=0), priors)

    passes_filters = _by_kind(snapshot, lambda tags: query.required_tags <= tags) & _of_type(snapshot, query)
    allowed = passes_filters & ~_unwanted(snapshot, query, evidence)
    if not (allowed & (lexical > 0)).any():
        allowed = passes_filters
    matched = allowed & (lexical > 0)

    best = int(np.where(matched, _sum(signals) + priors, -np.inf).argmax())
    if not matched[best]:
        held = 0.0
    elif asked_for[best]:
        held = math.inf
    else:
        held = evidence.held[best]
    confidence = held / np.clip(evidence.said, *ENOUGH_SAID) / ENOUGH_HELD
    doubt = _doubt(query, evidence.said, held)

    similarity = None
    if doubt > 0:
        similarity = compare()
    if similarity:
        closest = similarity.files.max()
        closeness = np.where(similarity.known, similarity.files, UNKNOWN_CLOSENESS * closest)
        signals = {name: values * (1 - DISCOUNT * doubt) for name, values in signals.items()}
        signals["meaning"] = closeness * (MEANING + MEANING_IN_DOUBT * doubt)
        matched |= allowed & (similarity.files > LEAST_SIMILARITY)
        confidence = max(confidence, closest / ENOUGH_SIMILARITY)

    signals["kind"] = priors
    odds = np.where(matched, np.exp(_sum(signals)), 0)
    least_shares = np.where(evidence.named & allowed, NAMED_SHARE, 0)
    shares = np.maximum(odds / (odds.sum() or 1), least_shares)
    return Ranking(shares, min(1, confidence), signals, evidence.chunks, similarity, evidence.matches, passes_filters)


def _by_kind(snapshot: IndexSnapshot, value: Callable[[frozenset[str]], float]) -> Array:
    """A value for each file, from its tags."""
    kinds, kind_of = snapshot.kinds
    values: Array = np.array([value(tags) for tags in kinds])[kind_of]
    return values


def _unwanted(snapshot: IndexSnapshot, query: Query, evidence: Evidence) -> Array:
    """Styles and config that were neither asked for nor named."""
    not_asked_for = ON_REQUEST - query.wanted_tags - query.required_tags
    unwanted: Array = _by_kind(snapshot, lambda tags: bool(tags & not_asked_for)) & (evidence.signals["named"] < 1)
    return unwanted


def _doubt(query: Query, said: float, held: float) -> float:
    much_held = MUCH_HELD
    if gloss(query.headline_text):
        much_held = MUCH_HELD_GLOSSED
    return float(1 - held / np.clip(said, *MUCH_SAID) / much_held)


def _sum(signals: dict[str, Array]) -> Array:
    return reduce(np.add, signals.values())


def _prior(tags: frozenset[str], query: Query) -> float:
    wanted = tags & (query.wanted_tags | query.required_tags | (query.words - BUILT_IN))  # or a tag of the user's
    penalty = max((PENALTIES.get(tag, 0) for tag in tags - wanted), default=0)
    if wanted:
        return WANTED_KIND - penalty
    return -penalty


def _of_type(snapshot: IndexSnapshot, query: Query) -> Array | bool:
    if not query.types:
        return True
    return np.array([not query.types.isdisjoint(type_names(path)) for path in snapshot.paths])


def _tested(snapshot: IndexSnapshot, test_points: Array) -> Array:
    """What the best matching tests import."""
    values = np.zeros(len(test_points))
    for place, test in enumerate(best_of(test_points, BEST_TESTS), 1):
        imported = graph.imported_by(snapshot, test)
        if imported:
            values[imported] += 1 / place / len(imported) ** 0.5
    return values


def best_of(values: Array, count: int) -> list[int]:
    """The positions of the largest values above zero, best first."""
    places = np.flatnonzero(values > 0)
    if 0 < count < len(places):
        places = places[values[places] >= np.partition(values[places], -count)[-count]]
    return list(places[np.argsort(-values[places], kind="stable")][:count].tolist())
