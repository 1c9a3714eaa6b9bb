"""The inverted index, in immutable segments of arrays: a query reads whole posting lists with no work per row."""

import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, count
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from harness.retrieval.code.documents import IndexedFile
from harness.retrieval.code.languages import module_of
from harness.retrieval.code.storage.database import DamagedIndex
from harness.retrieval.text import terms, word_terms, words

Array = NDArray[Any]
# A key is a term's hash mixed with its field's. DEFINES holds whole names in lower case; the others hold terms.
BODY = 0
NAME, PATH, FILE_NAME, DEFINES = map(zlib.crc32, (b"a name", b"a path", b"a file name", b"a definition"))
SEPARATORS = bytes(code if chr(code).isalnum() or code == ord("_") else ord(" ") for code in range(256))
PHRASE_MIXER = 0x9E3779B1  # a large odd multiplier, so that the order of two terms changes their key
CHUNK_BITS = 32  # a posting is sorted as one number: its key, then its chunk in this many bits


def key(field: int, term: str) -> int:
    return zlib.crc32(term.encode(errors="replace")) ^ field


def phrase_keys(firsts: Array, seconds: Array) -> Array:
    """The keys for pairs of adjacent terms."""
    keys: Array = firsts * np.uint32(PHRASE_MIXER) + seconds
    return keys


@dataclass(frozen=True)
class Segment:
    keys: Array  # sorted; the postings of keys[i] are at starts[i]:starts[i + 1]
    starts: Array
    chunks: Array  # each posting's chunk, ascending within a key
    counts: Array
    files: Array  # each chunk's file id; a file's chunks are adjacent and in order
    lengths: Array  # each chunk's number of terms

    def save(self, sql: sqlite3.Connection) -> None:
        data = msgspec.msgpack.encode([(array.dtype.str, array.data) for array in vars(self).values()])
        number = sql.execute("INSERT INTO segments (checksum, data) VALUES (?, ?)", (zlib.crc32(data), data)).lastrowid
        sql.executemany("UPDATE files SET segment = ? WHERE id = ?", [(number, f) for f in set(self.files.tolist())])

    @staticmethod
    def load(sql: sqlite3.Connection, number: int) -> "Segment":
        row = sql.execute("SELECT checksum, data FROM segments WHERE id = ?", [number]).fetchone()
        if row is None or zlib.crc32(row[1]) != row[0]:
            raise DamagedIndex
        arrays = msgspec.msgpack.decode(row[1], type=list[tuple[str, bytes]])
        return Segment(*(np.frombuffer(raw, kind) for kind, raw in arrays))

    def find(self, wanted: Array) -> tuple[Array, Array, Array]:
        """How many postings each wanted key has, then their chunks and counts."""
        first = self.starts[self.keys.searchsorted(wanted, "left")]
        sizes = self.starts[self.keys.searchsorted(wanted, "right")] - first
        places = _ranges(first, sizes)
        return sizes, self.chunks[places], self.counts[places]


def build(documents: Sequence[IndexedFile]) -> Segment:
    """A segment whose file ids are the documents' positions."""
    files = np.arange(len(documents)).repeat([len(document.chunks) for document in documents])
    keys, chunks = _body(chain.from_iterable(document.chunks for document in documents))
    is_source = np.array([not document.tags for document in documents])[files]
    pairs = np.flatnonzero((chunks[1:] == chunks[:-1]) & is_source[chunks[1:]])  # tests and docs get no phrases
    phrases = _pair(phrase_keys(keys[pairs], keys[pairs + 1]), chunks[pairs])
    labels = np.array(_labels(documents), np.uint64)
    postings, counts = np.unique(np.r_[_pair(keys, chunks), phrases, labels], return_counts=True)
    return _segment(postings, counts, files, np.bincount(chunks, minlength=len(files)))


def _body(texts: Iterable[str]) -> tuple[Array, Array]:
    """The key and the chunk of every term, in order. Each distinct word is analysed once."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    used: list[int] = []
    sizes = []
    for text in texts:
        found = _words(text)
        used += map(numbers.__getitem__, found)
        sizes.append(len(found))
    meanings = list(map(_word_keys, numbers))
    widths = np.fromiter(map(len, meanings), np.int32)
    order = np.array(used, np.int32)
    keys = np.fromiter(chain.from_iterable(meanings), np.uint32)
    chunks = np.arange(len(sizes), dtype=np.uint32).repeat(sizes)
    return keys[_ranges((widths.cumsum() - widths)[order], widths[order])], chunks.repeat(widths[order])


def _words(text: str) -> list[str]:
    """The same as `words`, and eight times as fast on ASCII."""
    if text.isascii():
        return text.encode().translate(SEPARATORS).decode().split()
    return words(text)


def _labels(documents: Sequence[IndexedFile]) -> list[int]:
    """A key and a chunk, joined as by `_pair`, for each term of a path or a name."""
    labels: list[int] = []

    def add(keys: Iterable[int], chunk: int) -> None:
        labels.extend(each << CHUNK_BITS | chunk for each in keys)

    first_chunk = 0
    for document in documents:
        add(_field_keys(PATH, document.path), first_chunk)
        add((key(FILE_NAME, term) for term in name_terms(document.path)), first_chunk)
        symbol_starts: dict[int, int] = {}
        for chunk, (_, _, owner) in enumerate(document.outline.spans, first_chunk):
            symbol_starts.setdefault(owner, chunk)
        for number, symbol in enumerate(document.outline.symbols):
            chunk = symbol_starts.get(number, first_chunk)
            add(_field_keys(NAME, symbol.name), chunk)
            add((key(DEFINES, name.lower()) for name in {symbol.name, symbol.qualified}), chunk)
        first_chunk += len(document.chunks)
    return labels


def _field_keys(field: int, text: str) -> list[int]:
    return [found ^ field for word in words(text) for found in _word_keys(word)]


@lru_cache(maxsize=1 << 14)
def name_terms(path: str) -> frozenset[str]:
    return frozenset(terms(module_of(path).rpartition("/")[2]))


@lru_cache(maxsize=1 << 16)
def _word_keys(word: str) -> tuple[int, ...]:
    return tuple(map(zlib.crc32, map(str.encode, word_terms.__wrapped__(word))))


def merge(segments: Iterable[Segment], living: Array) -> Segment:
    """One segment with all that the given ones hold about the living files."""
    parts, offset = [], 0
    for segment in segments:
        alive = np.isin(segment.files, living)
        kept = alive[segment.chunks]
        keys = segment.keys.repeat(np.diff(segment.starts))[kept]
        chunks = (alive.cumsum() - 1 + offset)[segment.chunks[kept]]
        parts.append((_pair(keys, chunks), segment.counts[kept], segment.files[alive], segment.lengths[alive]))
        offset += int(alive.sum())
    pairs, counts, files, lengths = map(np.concatenate, zip(*parts, strict=True))
    order = pairs.argsort(kind="stable")
    return _segment(pairs[order], counts[order], files, lengths)


def _pair(keys: Array, chunks: Array) -> Array:
    pairs: Array = keys.astype(np.uint64) << np.uint64(CHUNK_BITS) | chunks.astype(np.uint64)
    return pairs


def _segment(pairs: Array, counts: Array, files: Array, lengths: Array) -> Segment:
    keys = (pairs >> np.uint64(CHUNK_BITS)).astype(np.int64)
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    return Segment(
        keys[starts].astype(np.uint32),
        np.r_[starts, len(pairs)].astype(np.int32),
        pairs.astype(np.uint32).astype(np.min_scalar_type(len(files))),
        counts.clip(max=np.iinfo(np.uint8).max).astype(np.uint8),
        files.astype(np.int64),
        lengths.astype(np.int32),
    )


def _ranges(starts: Array, sizes: Array) -> Array:
    """The concatenation of range(start, start + size) for each pair."""
    ends = sizes.cumsum()
    total = ends[-1] if len(ends) else 0
    places: Array = (starts - ends + sizes).repeat(sizes) + np.arange(total)
    return places
