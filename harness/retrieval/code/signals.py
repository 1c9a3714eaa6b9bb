"""The evidence that each file is the one a query is about. A signal has a value for every file, mostly from 0 to 1."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from harness.retrieval.code import graph
from harness.retrieval.code.postings import BODY, DEFINES, NAME, PATH, Array, key
from harness.retrieval.code.query import CONVERSATION, Query
from harness.retrieval.code.snapshot import Postings, Snapshot

SATURATION = 1.2  # BM25's k1
FILE_LENGTH_BIAS, CHUNK_LENGTH_BIAS = 0.75, 0.5  # BM25's b
MOST_TERMS = 200
MOST_PATHS = 60
ENOUGH_RARE_TERMS = 4


class Evidence(NamedTuple):
    signals: dict[str, Array]
    chunks: Array  # each chunk's score
    coverage: Array  # how much of what was said each file holds, from 0 to 1
    asked_for: Array  # the headline names this file, or something that only it defines


class _PerFile(NamedTuple):
    term: Array
    file: Array
    counts: Array
    rarity: Array  # of each term


def gather(snapshot: Snapshot, query: Query, favoured: Array) -> Evidence:
    """Text scores are relative to the best of the `favoured` files."""
    emphasis = _emphasis(query)
    terms, weights, size = list(emphasis), np.array(list(emphasis.values())), len(snapshot.paths)
    body, names, paths = (snapshot.find([key(field, term) for term in terms]) for field in (BODY, NAME, PATH))
    in_body, in_names, in_paths = (_per_file(snapshot, found, len(terms)) for found in (body, names, paths))

    def relative(scores: Array) -> Array:
        return scores / float(max(scores[favoured].max(initial=0), scores.max() / 2) or 1)

    def total(found: _PerFile, strength: Array | float) -> Array:
        return relative(np.bincount(found.file, strength * (weights * found.rarity)[found.term], size))

    chunk_weights = weights * _rarity(np.bincount(body.key, minlength=len(terms)), snapshot.chunk_count)
    strength = _saturated(body.counts, snapshot.chunk_lengths, CHUNK_LENGTH_BIAS, body.chunk)
    chunks = np.bincount(body.chunk, strength * chunk_weights[body.key], len(snapshot.chunk_files))
    chunks = chunks + np.bincount(names.chunk, chunk_weights[names.key] / 2, len(chunks))
    best_chunks = np.zeros(size)
    np.maximum.at(best_chunks, snapshot.chunk_files, chunks)
    named = _named(snapshot, query.headline.paths)
    defined = _defined(snapshot, dict.fromkeys(query.headline.names, 1.0))
    signals = {
        "text": total(in_body, _saturated(in_body.counts, snapshot.lengths, FILE_LENGTH_BIAS, in_body.file)),
        "symbol": relative(best_chunks),
        "names": total(in_names, in_names.counts / (in_names.counts + 1)),
        "path": total(in_paths, 1.0),
        "defines": np.log1p(
            _defined(snapshot, dict.fromkeys(query.words, 0.4) | dict.fromkeys(query.whole.names, 1.0))
        ),
        "file name": _called(snapshot, query.words),
        "named": np.maximum(named, _named(snapshot, query.prose.paths)),
        "mentioned": _named(snapshot, query.whole.paths),
        "traceback": _in_frames(snapshot, query.frames),
    }
    said = np.array([term in query.prose.terms and term not in CONVERSATION for term in terms], bool)
    return Evidence(signals, chunks, _coverage(said, size, in_body, in_paths), np.maximum(named, defined) >= 1)


def _emphasis(query: Query) -> dict[str, float]:
    """A term counts most in the headline, then in prose, and least in pasted code and logs."""
    weights: dict[str, float] = {}
    for passage in (query.headline, query.prose, query.whole):
        for term, count in passage.terms.items():
            weights[term] = weights.get(term, 0) + min(3, 1 + math.log(count))
    return dict(sorted(weights.items(), key=lambda item: -item[1])[:MOST_TERMS])


def _per_file(snapshot: Snapshot, found: Postings, terms: int) -> _PerFile:
    files = snapshot.chunk_files[found.chunk]
    starts = np.flatnonzero(np.diff(files + found.key * len(snapshot.paths), prepend=-1))
    term = found.key[starts]
    rarity = _rarity(np.bincount(term, minlength=terms), len(snapshot.paths))
    return _PerFile(term, files[starts], np.add.reduceat(found.counts, starts, dtype=np.float64), rarity)


def _rarity(holders: Array, total: int) -> Array:
    rarity: Array = np.log1p((total - holders + 0.5) / (holders + 0.5))
    return rarity


def _saturated(counts: Array, lengths: Array, bias: float, places: Array) -> Array:
    typical = lengths.sum() / max(1, np.count_nonzero(lengths)) or 1
    strength: Array = counts / (counts + (SATURATION * (1 - bias + bias * lengths / typical))[places])
    return strength


def _coverage(said: Array, size: int, body: _PerFile, paths: _PerFile) -> Array:
    worth = said * (1 + body.rarity)
    held = np.bincount(body.file, worth[body.term], size) + np.bincount(paths.file, worth[paths.term], size)
    coverage: Array = (held / (min(worth.sum(), ENOUGH_RARE_TERMS * (2 + math.log(size))) or 1)).clip(max=1)
    return coverage


def _defined(snapshot: Snapshot, names: dict[str, float]) -> Array:
    """A name's weight is shared among the files that define it."""
    found = _per_file(snapshot, snapshot.find([key(DEFINES, name) for name in names]), len(names))
    shares = np.array(list(names.values())) / np.bincount(found.term, minlength=len(names)).clip(min=1)
    return np.bincount(found.file, shares[found.term], len(snapshot.paths))


def _shared(snapshot: Snapshot, groups: Iterable[list[int]], power: float = 1) -> Array:
    values = np.zeros(len(snapshot.paths))
    for files in filter(None, groups):
        values[files] = np.maximum(values[files], len(files) ** -power)
    return values


def _named(snapshot: Snapshot, paths: set[str]) -> Array:
    return _shared(snapshot, (graph.files_at(snapshot, path) for path in paths))


def _called(snapshot: Snapshot, words: set[str]) -> Array:
    return _shared(snapshot, (snapshot.by_name.get(word, []) for word in words), 0.5)


def _in_frames(snapshot: Snapshot, frames: list[str]) -> Array:
    found = (graph.files_at(snapshot, path) for path in dict.fromkeys(frames))
    files = list(dict.fromkeys(files[0] for files in found if len(files) == 1))
    values = np.zeros(len(snapshot.paths))
    values[files] = 1 / np.arange(1, len(files) + 1)
    return values
