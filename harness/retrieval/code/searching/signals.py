"""The evidence that each file is the one a query is about. A signal has a value for every file, mostly from 0 to 1."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from harness.retrieval.code.searching import graph
from harness.retrieval.code.searching.query import Query, QueryPart
from harness.retrieval.code.storage.postings import (
    BODY,
    DEFINES,
    FILE_NAME,
    NAME,
    PATH,
    Array,
    key,
    name_terms,
    phrase_keys,
)
from harness.retrieval.code.storage.snapshot import IndexSnapshot, Postings
from harness.retrieval.text import word_terms

SATURATION = 1.2  # BM25's k1
FILE_LENGTH_BIAS, CHUNK_LENGTH_BIAS = 0.75, 0.5  # BM25's b
COMMON_PHRASE = 8  # a score that chance gives; the best of such matches is worth little
MOST_TERMS = 150
LABELLED = 1.5  # to hold all that was said, a file needs half of it in names too
MOST_EMPHASIS = 3  # of a repeated term
IN_ANY_PHRASE, IN_PROSE_PHRASE, IN_HEADLINE_PHRASE = 0.3, 1.0, 0.3  # these add up
PLAIN_WORD = 0.4  # as a name, against one that is written like code
ABSENT_WORD, ABSENT_BIGRAM = 0.7, 0.1
WHOLE_WORD = 0.8  # a file that holds a looked-up word, against one that defines it
LOOK_UP_FADING = 1.5  # the power by which more words make a query less of a look-up


class Matches(NamedTuple):
    """The chunks that hold the query's terms, in their text, their symbol's name and their file's path."""

    terms: list[str]
    body: Postings
    names: Postings
    paths: Postings


class Evidence(NamedTuple):
    signals: dict[str, Array]
    chunks: Array  # each chunk's score
    said: float  # how much the prose says, where a term that only one file has counts 1
    held: Array  # how much of that each file holds
    named: Array  # the headline names this file and no other of that name
    sole_definer: Array  # of a name in the headline
    matches: Matches


class _PerFile(NamedTuple):
    term: Array
    file: Array
    counts: Array
    rarity: Array  # of each term


def gather(snapshot: IndexSnapshot, query: Query, favoured: Array) -> Evidence:
    """Text scores are relative to the best of the `favoured` files."""
    size = len(snapshot.paths)
    terms = sorted(query.whole.terms, key=lambda term: term not in query.prose.terms)[:MOST_TERMS]
    headline, prose, whole = (_emphasis(passage, terms) for passage in (query.headline, query.prose, query.whole))
    body, names = (snapshot.find([key(field, term) for term in terms]) for field in (BODY, NAME))
    paths, file_names = (snapshot.find([key(field, term) for term in terms]) for field in (PATH, FILE_NAME))
    in_body, in_names, in_paths = (_per_file(snapshot, found, len(terms)) for found in (body, names, paths))

    def relative(scores: Array, damping: float = 0) -> Array:
        best = max(scores[favoured].max(initial=0), scores.max() / 2)
        return scores / float(best + damping or 1)

    def total(found: _PerFile, weights: Array, strength: Array | float) -> Array:
        return relative(np.bincount(found.file, strength * (weights * found.rarity)[found.term], size))

    def best_chunk(scores: Array, damping: float = 0) -> Array:
        best, scored = np.zeros(size), np.flatnonzero(scores)
        np.maximum.at(best, snapshot.chunk_files[scored], scores[scored])
        return relative(best, damping)

    chunks, chunk_weights = _chunk_scores(snapshot, body, headline + prose + whole)
    np.add.at(chunks, names.chunk, chunk_weights[names.key])
    named = _named(snapshot, query.whole.paths)
    text_strength = _saturated(in_body.counts, snapshot.lengths, FILE_LENGTH_BIAS, in_body.file)
    headline_rarity = np.where(headline > 0, in_body.rarity, 0) / math.log(size + 2)
    possible_names = dict.fromkeys(query.words, PLAIN_WORD) | dict.fromkeys(query.whole.names, 1.0)
    signals = {
        "text": total(in_body, headline + prose, text_strength),
        "symbol": best_chunk(chunks),
        "phrases": best_chunk(_phrase_scores(snapshot, query), COMMON_PHRASE),
        "names": total(in_names, headline + prose, in_names.counts / (in_names.counts + 1)),
        "path": total(in_paths, whole, 1.0),
        "file name": _file_names(snapshot, file_names, headline_rarity),
        "module": _shared(snapshot, (snapshot.by_ending.get(word, []) for word in query.words), power=0.5),
        "defines": np.log1p(_defined(snapshot, possible_names)),
        "looked up": _looked_up(snapshot, query),
        "named": _shared(snapshot, map(named.get, query.prose.paths)),
        "mentioned": _shared(snapshot, named.values()),
        "traceback": _in_frames(snapshot, query.frames),
    }
    said, held = _said_and_held(terms, prose > 0, size, in_body, in_names, in_paths)
    return Evidence(
        signals=signals,
        chunks=chunks,
        said=said,
        held=held,
        named=_shared(snapshot, map(named.get, query.headline.paths)) >= 1,
        sole_definer=_defined(snapshot, dict.fromkeys(query.headline.names, 1.0)) >= 1,
        matches=Matches(terms, body, names, paths),
    )


def _emphasis(passage: QueryPart, terms: list[str]) -> Array:
    """Repeats count for little, so that a pasted log cannot drown the question."""
    emphasis = np.zeros(len(terms))
    for number, term in enumerate(terms):
        if term in passage.terms:
            emphasis[number] = min(MOST_EMPHASIS, 1 + math.log(passage.terms[term]))
    return emphasis


def _chunk_scores(snapshot: IndexSnapshot, found: Postings, emphasis: Array) -> tuple[Array, Array]:
    """Each chunk's BM25, and the weight that each key had."""
    weights = emphasis * _rarity(np.bincount(found.key, minlength=len(emphasis)), snapshot.chunk_count)
    strength = _saturated(found.counts, snapshot.chunk_lengths, CHUNK_LENGTH_BIAS, found.chunk)
    return np.bincount(found.chunk, strength * weights[found.key], len(snapshot.chunk_files)).astype(float), weights


def _phrase_scores(snapshot: IndexSnapshot, query: Query) -> Array:
    pairs = sorted(query.whole.phrases)
    keys = np.array([key(BODY, term) for pair in pairs for term in pair], np.uint32)
    found = snapshot.find(phrase_keys(keys[::2], keys[1::2]).tolist())
    scores, _ = _chunk_scores(snapshot, found, np.array([_phrase_emphasis(query, pair) for pair in pairs]))
    return scores


def _phrase_emphasis(query: Query, pair: tuple[str, str]) -> float:
    emphasis = IN_ANY_PHRASE
    if pair in query.prose.phrases:
        emphasis += IN_PROSE_PHRASE
    if pair in query.headline.phrases:
        emphasis += IN_HEADLINE_PHRASE
    return emphasis


def _file_names(snapshot: IndexSnapshot, found: Postings, weights: Array) -> Array:
    """How much of each file's name the query holds, and how rare that is."""
    scores = np.bincount(snapshot.chunk_files[found.chunk], weights[found.key], len(snapshot.paths)).astype(float)
    for file in np.flatnonzero(scores):
        scores[file] /= math.sqrt(len(name_terms(snapshot.paths[file])) or 1)
    return scores


def _per_file(snapshot: IndexSnapshot, found: Postings, terms: int) -> _PerFile:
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


def _said_and_held(terms: list[str], said: Array, size: int, body: _PerFile, *labels: _PerFile) -> tuple[float, Array]:
    """A term counts again in a name or a path. One that occurs nowhere may be what is to be built, so it counts
    for less; a Chinese bigram least, since most of them straddle two words."""
    absent = np.bincount(body.term, minlength=len(terms)) == 0
    if_absent = np.where([term.isascii() for term in terms], ABSENT_WORD, ABSENT_BIGRAM)
    worth = np.where(said, 1 + body.rarity, 0) * np.where(absent, if_absent, 1)
    worth /= 1 + _rarity(np.ones(1), size)
    held = np.sum([np.bincount(found.file, worth[found.term], size) for found in (body, *labels)], axis=0)
    return worth.sum(), held / LABELLED


def _defined(snapshot: IndexSnapshot, names: dict[str, float]) -> Array:
    """A name's weight is shared among the files that define it."""
    found = _per_file(snapshot, snapshot.find([key(DEFINES, name) for name in names]), len(names))
    shares = np.array(list(names.values())) / np.bincount(found.term, minlength=len(names)).clip(min=1)
    return np.bincount(found.file, shares[found.term], len(snapshot.paths))


def _looked_up(snapshot: IndexSnapshot, query: Query) -> Array:
    """A query that is little more than a name asks for its definition, or else for where it stands whole."""
    defined = _defined(snapshot, dict.fromkeys(query.words | query.headline.names, 1.0))
    values: Array = np.sqrt(defined.clip(max=1)) / max(1, len(query.words)) ** LOOK_UP_FADING
    if len(query.words) == 1 and word_terms(query.headline_text):
        whole = word_terms(query.headline_text)[-1]
        holders = np.unique(snapshot.chunk_files[snapshot.find([key(BODY, whole)]).chunk])
        values[holders] += WHOLE_WORD / math.sqrt(len(holders) or 1)
    return values


def _shared(snapshot: IndexSnapshot, groups: Iterable[list[int] | None], power: float = 1) -> Array:
    values = np.zeros(len(snapshot.paths))
    for files in filter(None, groups):
        values[files] = np.maximum(values[files], len(files) ** -power)
    return values


def _named(snapshot: IndexSnapshot, paths: set[str]) -> dict[str, list[int]]:
    return {path: graph.files_at(snapshot, path) for path in paths}


def _in_frames(snapshot: IndexSnapshot, frames: list[str]) -> Array:
    found = (graph.files_at(snapshot, path) for path in dict.fromkeys(frames))
    files = list(dict.fromkeys(files[0] for files in found if len(files) == 1))
    values = np.zeros(len(snapshot.paths))
    values[files] = 1 / np.arange(1, len(files) + 1)
    return values
