"""The inverted index, in immutable segments of arrays: a query reads whole posting lists with no work per row."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from harness.retrieval.code.documents import Document
from harness.retrieval.text import terms, word_terms, words

Array = NDArray[Any]
BODY, NAME, PATH, DEFINES = "", "name ", "path ", "defines "  # fields; the last holds whole names in lower case
SEPARATORS = bytes(code if chr(code).isalnum() or code == ord("_") else 32 for code in range(256))


def key(field: str, term: str) -> int:
    return zlib.crc32((field + term).encode(errors="replace"))


@dataclass(frozen=True)
class Segment:
    keys: Array  # sorted; the postings of keys[i] are at starts[i]:starts[i + 1]
    starts: Array
    chunks: Array  # each posting's chunk, ascending within a key
    counts: Array
    files: Array  # each chunk's file id; a file's chunks are adjacent and in order
    lengths: Array  # each chunk's number of terms

    def pack(self) -> bytes:
        return msgspec.msgpack.encode([(array.dtype.str, array.data) for array in vars(self).values()])

    @staticmethod
    def unpack(data: bytes) -> "Segment":
        arrays = msgspec.msgpack.decode(data, type=list[tuple[str, bytes]])
        return Segment(*(np.frombuffer(raw, kind) for kind, raw in arrays))

    def find(self, wanted: Array) -> tuple[Array, Array, Array]:
        """How many postings each wanted key has, then their chunks and counts."""
        first = self.starts[self.keys.searchsorted(wanted, "left")]
        sizes = self.starts[self.keys.searchsorted(wanted, "right")] - first
        places = _ranges(first, sizes)
        return sizes, self.chunks[places], self.counts[places]


def build(documents: Sequence[Document]) -> Segment:
    """A segment whose file ids are the documents' positions."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)  # each distinct word is analysed once
    used: list[int] = []
    sizes: list[int] = []
    labels: list[tuple[int, int]] = []
    for document in documents:
        labels += [(key(PATH, term), len(sizes)) for term in terms(document.path)]
        named = {-1}
        for text, (_, _, owner) in zip(document.chunks, document.spans, strict=True):
            if owner not in named:
                named.add(owner)
                symbol = document.symbols[owner]
                labels += [(key(NAME, term), len(sizes)) for term in terms(symbol.name)]
                labels += [(key(DEFINES, name.lower()), len(sizes)) for name in {symbol.name, symbol.qualified}]
            found = text.encode().translate(SEPARATORS).decode().split() if text.isascii() else words(text)
            used += map(numbers.__getitem__, found)
            sizes.append(len(found))
        labels += [
            (key(DEFINES, symbol.name.lower()), len(sizes) - 1)
            for number, symbol in enumerate(document.symbols)
            if number not in named  # it shares its only line with another
        ]
    meanings = [[key(BODY, term) for term in word_terms(word)] for word in numbers]
    widths = np.array(list(map(len, meanings)), np.int32)
    places = np.array(used, np.int32)
    keys = np.fromiter(chain.from_iterable(meanings), np.uint32)[
        _ranges((widths.cumsum() - widths)[places], widths[places])
    ]
    chunks = np.arange(len(sizes), dtype=np.uint32).repeat(sizes).repeat(widths[places])
    extra = np.array(labels, np.uint32).reshape(-1, 2)
    pairs, counts = np.unique(np.r_[_pair(keys, chunks), _pair(*extra.T)], return_counts=True)
    files = np.arange(len(documents)).repeat([len(document.spans) for document in documents])
    return _segment(pairs, counts, files, np.bincount(chunks, minlength=len(sizes)))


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
    order = pairs.argsort()
    return _segment(pairs[order], counts[order], files, lengths)


def _pair(keys: Array, chunks: Array) -> Array:
    pairs: Array = keys.astype(np.uint64) << np.uint64(32) | chunks.astype(np.uint64)
    return pairs


def _segment(pairs: Array, counts: Array, files: Array, lengths: Array) -> Segment:
    keys, starts = np.unique((pairs >> np.uint64(32)).astype(np.uint32), return_index=True)
    return Segment(
        keys,
        np.r_[starts, len(pairs)].astype(np.int32),
        pairs.astype(np.uint32).astype(np.min_scalar_type(len(files))),
        counts.clip(max=255).astype(np.uint8),
        files.astype(np.int64),
        lengths.astype(np.int32),
    )


def _ranges(starts: Array, sizes: Array) -> Array:
    """The concatenation of range(start, start + size) for each pair."""
    ends = sizes.cumsum()
    places: Array = (starts - ends + sizes).repeat(sizes) + np.arange(ends[-1] if len(ends) else 0)
    return places
