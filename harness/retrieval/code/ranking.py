"""Weighs the signals into one score a file."""

from typing import NamedTuple

import numpy as np

from harness.retrieval.code import graph
from harness.retrieval.code.postings import Array
from harness.retrieval.code.query import Query
from harness.retrieval.code.signals import gather
from harness.retrieval.code.snapshot import Snapshot

WEIGHTS = {
    "text": 3.7,
    "symbol": 3.0,
    "names": 1.0,
    "path": 1.2,
    "defines": 0.8,
    "file name": 1.3,
    "named": 2.0,
    "mentioned": 1.2,
    "traceback": 0.5,
    "tested": 1.0,
}
PENALTIES = {"test": 5, "docs": 5, "example": 4, "text": 3, "legacy": 2, "vendored": 3, "generated": 6, "data": 6}
ONLY_ON_REQUEST = frozenset({"config", "style"})
WANTED_KIND = 1.5
SHARE_TO_SCORE = 0.075  # the power that puts a file with a 7% share of the evidence at 0.82
ENOUGH_COVERAGE = 0.4
BEST_TESTS = 5


class Ranking(NamedTuple):
    shares: Array  # of the evidence; they sum to 1
    confidence: float  # that the query is about this project at all
    signals: dict[str, Array]  # already weighted
    chunks: Array


def score_of(share: float, confidence: float) -> float:
    return float(min(share, 1) ** SHARE_TO_SCORE * confidence)


def rank(snapshot: Snapshot, query: Query) -> Ranking:
    kinds, kind_of = snapshot.kinds
    priors = np.array([_prior(tags, query) for tags in kinds])[kind_of]
    evidence = gather(snapshot, query, priors >= 0)
    signals = {name: values * WEIGHTS[name] for name, values in evidence.signals.items()}
    points = np.sum(list(signals.values()), axis=0)
    matched = points > 0
    signals["tested"] = WEIGHTS["tested"] * _tested(
        snapshot, points * np.array(["test" in tags for tags in kinds])[kind_of]
    )
    signals["kind"] = np.where(evidence.asked_for, priors.clip(min=0), priors)
    points = np.where(matched, points + signals["tested"] + signals["kind"], -np.inf)
    if not matched.any():
        return Ranking(np.zeros(len(points)), 0, signals, evidence.chunks)
    shares = np.exp(points - points.max())
    best = int(shares.argmax())
    confidence = 1 if evidence.asked_for[best] else min(1, evidence.coverage[best] / ENOUGH_COVERAGE)
    return Ranking(shares / shares.sum(), confidence, signals, evidence.chunks)


def _prior(tags: frozenset[str], query: Query) -> float:
    unwanted = tags - query.wanted_tags
    penalty = 12 if unwanted & ONLY_ON_REQUEST else max((PENALTIES.get(tag, 0) for tag in unwanted), default=0)
    return WANTED_KIND * bool(tags & query.wanted_tags) - penalty


def _tested(snapshot: Snapshot, test_points: Array) -> Array:
    """What the best matching tests import."""
    values = np.zeros(len(test_points))
    for place, test in enumerate(best_of(test_points, BEST_TESTS), 1):
        if imported := graph.imported_by(snapshot, test):
            values[imported] += 1 / place / len(imported) ** 0.5
    return values


def best_of(values: Array, count: int) -> list[int]:
    """The positions of the largest values above zero, best first."""
    places = np.flatnonzero(values > 0)
    if 0 < count < len(places):
        places = places[values[places] >= np.partition(values[places], -count)[-count]]
    return list(places[np.argsort(-values[places], kind="stable")][:count].tolist())
