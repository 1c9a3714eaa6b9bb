"""The index as it stood at one moment, in memory and ready to be queried."""

import sqlite3
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from harness.retrieval.code.documents import Outline
from harness.retrieval.code.languages import module_of, type_names
from harness.retrieval.code.storage.database import DamagedIndex, Database
from harness.retrieval.code.storage.postings import Array, Segment
from harness.retrieval.code.tags import UserTags


class Postings(NamedTuple):
    """One row for each chunk that holds a wanted key. Rows of the same key and file are adjacent."""

    key: Array  # a position among the wanted keys
    chunk: Array
    counts: Array


class IndexSnapshot:
    """Files are numbered from 0 and chunks likewise, in the order of their segments."""

    def __init__(
        self, database: Database, sql: sqlite3.Connection, user_tags: UserTags, last: "IndexSnapshot | None"
    ) -> None:
        self.version = version_of(database)
        self._database = database
        rows = sql.execute("SELECT id, path, stamp, tags, segment FROM files WHERE segment ORDER BY id").fetchall()
        self.ids: Array = np.array([row[0] for row in rows], np.int64)
        self.paths: list[str] = [row[1] for row in rows]
        self.stamps: dict[str, str] = {row[1]: row[2] for row in rows}
        self._facts: dict[int, tuple[frozenset[str], str]] = {}  # each file's tags and module, by its id
        self._outlines: dict[int, Outline] = {}
        loaded: dict[int, Segment] = {}
        if last and last.version[0] == self.version[0]:  # ids are never reused within one database file
            self._facts, self._outlines, loaded = last._facts, last._outlines, last._segments
        for file, path, _, tags, _ in rows:
            if file not in self._facts:
                self._facts[file] = (frozenset([*tags.split(), *user_tags.of(path)]), module_of(path).lower())
        self.tags = [self._facts[row[0]][0] for row in rows]
        self.modules = [self._facts[row[0]][1] for row in rows]
        self._segments: dict[int, Segment] = {
            number: loaded.get(number) or Segment.load(sql, number) for number in sorted({row[4] for row in rows})
        }
        self.imports: dict[int, list[int]] = {}  # the dependency graph, filled in as it is walked
        self._number_chunks()

    def _number_chunks(self) -> None:
        segments = self._segments.values()
        ids = np.concatenate([np.zeros(0, np.int64), *(segment.files for segment in segments)])
        self._alive = np.isin(ids, self.ids)
        self._offsets = np.cumsum([0, *(len(segment.files) for segment in segments)]).tolist()
        self.chunk_files: Array = np.where(self._alive, self.ids.searchsorted(ids), 0)
        self.chunk_lengths: Array = np.concatenate([np.zeros(0), *(s.lengths for s in segments)]) * self._alive
        self.chunk_count = int(self._alive.sum())
        self.lengths: Array = np.bincount(self.chunk_files, self.chunk_lengths, len(self.paths))
        starts = np.flatnonzero(self._alive & (np.diff(ids, prepend=-1) != 0))
        if len(starts) != len(self.paths):
            raise DamagedIndex
        self.first_chunks: Array = np.zeros(len(self.paths), np.int64)
        self.first_chunks[self.chunk_files[starts]] = starts

    def find(self, keys: list[int]) -> Postings:
        wanted, positions = np.array(keys, np.uint32), np.arange(len(keys))
        parts = [(positions[:0], positions[:0], np.zeros(0, np.uint8))]
        for segment, offset in zip(self._segments.values(), self._offsets, strict=False):
            sizes, chunks, counts = segment.find(wanted)
            parts.append((positions.repeat(sizes), chunks.astype(np.intp) + offset, counts))
        found = Postings(*map(np.concatenate, zip(*parts, strict=True)))
        if self.chunk_count == len(self._alive):
            return found
        alive = self._alive[found.chunk]
        return Postings(*(column[alive] for column in found))

    def files_with(self, key: int) -> list[int]:
        return sorted(set(self.chunk_files[self.find([key]).chunk].tolist()))

    def outline(self, file: int) -> Outline:
        """Empty if the file has been indexed again since."""
        number = int(self.ids[file])
        if number not in self._outlines:
            with self._database.transaction() as sql:
                row = sql.execute("SELECT data FROM outlines WHERE file = ?", [number]).fetchone()
            if row is None:
                return Outline([], [], [])
            self._outlines[number] = msgspec.msgpack.decode(row[0], type=Outline)
        return self._outlines[number]

    def has(self, kind: str, value: str) -> bool:
        """Whether any file has this `tag` or `type`."""
        if kind == "tag":
            tag_sets, _ = self.kinds
            return any(value in tags for tags in tag_sets)
        return any(value in type_names(path) for path in self.paths)

    @cached_property
    def symbol_names(self) -> list[str]:
        with self._database.transaction() as sql:
            outlines = (
                msgspec.msgpack.decode(data, type=Outline) for (data,) in sql.execute("SELECT data FROM outlines")
            )
            return sorted({symbol.name for outline in outlines for symbol in outline.symbols})

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {path: file for file, path in enumerate(self.paths)}

    @cached_property
    def by_ending(self) -> dict[str, list[int]]:
        """The files for the last part of a module path, and for the last two: `login`, `auth/login`, `/setup`."""
        files = defaultdict(list)
        for file, module in enumerate(self.modules):
            folder, _, name = module.rpartition("/")
            files[name].append(file)
            files[f"{folder.rpartition('/')[2]}/{name}"].append(file)
        return dict(files)

    @cached_property
    def kinds(self) -> tuple[list[frozenset[str]], Array]:
        """The distinct sets of tags, and which of them each file has."""
        numbers = {tags: number for number, tags in enumerate(set(self.tags))}
        return list(numbers), np.array([numbers[tags] for tags in self.tags], np.intp)


def version_of(database: Database) -> tuple[int, int]:
    changes = database.state("files")
    return database.identity, changes
