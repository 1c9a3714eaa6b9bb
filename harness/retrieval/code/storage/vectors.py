"""The stored embeddings, and how close in meaning a query is to each file."""

import sqlite3
from typing import NamedTuple

import msgspec
import numpy as np

from harness.retrieval.code.storage.database import DamagedIndex
from harness.retrieval.code.storage.postings import Array
from harness.retrieval.code.storage.snapshot import IndexSnapshot

# Models differ in how close unrelated texts are, so that is measured for each query, as a quantile of a sample.
UNRELATED_QUANTILE = 0.2
SAMPLE_SIZE = 1000
CLOSEST_UNRELATED = 0.95


class Labels(msgspec.Struct, array_like=True):
    """What each of a file's vectors stands for."""

    digests: list[int]  # of its text, so that it is computed again only if that changes
    symbols: list[int]  # -1 for the file itself


def unpack(packed_labels: bytes, data: bytes) -> tuple[Labels, Array]:
    labels = msgspec.msgpack.decode(packed_labels, type=Labels)
    if not labels.digests or len(data) % len(labels.digests):
        raise DamagedIndex
    return labels, np.frombuffer(data, np.int8).reshape(len(labels.digests), -1)


class Similarity(NamedTuple):
    files: Array  # 0 for a file as close as most, 1 for one that means the same
    known: Array  # whether the file has vectors
    vectors: "Vectors"
    cosines: Array

    def closest_symbol(self, snapshot: IndexSnapshot, file: int) -> int | None:
        """None if the file has changed since it was embedded."""
        start, made_from, symbols = self.vectors.rows.get(snapshot.paths[file], (0, 0, []))
        if made_from != snapshot.ids[file] or len(symbols) < 2:
            return None
        return symbols[1 + int(self.cosines[start + 1 : start + len(symbols)].argmax())]


class Vectors:
    """All of one model's vectors, as a matrix. Each file's own vector comes first, then those of its symbols."""

    def __init__(self, sql: sqlite3.Connection, model: str) -> None:
        self.rows: dict[str, tuple[int, int, list[int]]] = {}  # path -> first row, file id, symbols
        blocks: list[Array] = []
        start = 0
        for path, file, *packed in sql.execute("SELECT path, file, labels, data FROM vectors WHERE model = ?", [model]):
            labels, vectors = unpack(*packed)
            if not blocks or vectors.shape[1] == blocks[0].shape[1]:
                self.rows[path] = (start, file, labels.symbols)
                blocks.append(vectors)
                start += len(vectors)
        self._matrix = np.concatenate(blocks, dtype=np.float32) if blocks else np.zeros((0, 0), np.float32)
        self._matrix /= np.sqrt(np.einsum("ij,ij->i", self._matrix, self._matrix)).clip(min=1e-9)[:, None]
        self._starts = np.array([start for start, _, _ in self.rows.values()], np.intp)

    def compare(self, snapshot: IndexSnapshot, query: Array) -> Similarity | None:
        if len(query) != self._matrix.shape[1]:
            return None
        cosines = np.einsum("ij,j->i", self._matrix, query)  # unlike `@`, it stays on one core
        closeness = (cosines[self._starts] + np.maximum.reduceat(cosines, self._starts)) / 2
        sample = cosines[:: 1 + len(cosines) // SAMPLE_SIZE]
        usual = min(float(np.quantile(sample, UNRELATED_QUANTILE)), CLOSEST_UNRELATED)
        files = np.full(len(snapshot.paths) + 1, np.nan)  # with a spare last place, for files that are gone
        files[[snapshot.numbers.get(path, -1) for path in self.rows]] = (closeness - usual) / (1 - usual)
        return Similarity(np.nan_to_num(files[:-1]).clip(0, 1), ~np.isnan(files[:-1]), self, cosines)
