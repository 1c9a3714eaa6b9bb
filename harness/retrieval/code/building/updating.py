"""Brings the lexical index up to date, a batch at a time. A finished batch is kept whatever happens next."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path

import msgspec
import numpy as np

from harness.errors import HarnessError
from harness.retrieval.code.documents import IndexedFile, read_documents, size_to_read, stamp_of
from harness.retrieval.code.storage import postings
from harness.retrieval.code.storage.database import Database
from harness.retrieval.code.tags import path_tags
from harness.secrets import Secrets
from harness.workspace.files.listing import not_ignored, walk

MOST_FILES = 200_000
BATCH_BYTES = 2_400_000
FILE_OVERHEAD_BYTES = 300  # so that a batch of files that are not read has a limit too
SEGMENT_SIZES = (0, 1000, 16_000)  # in chunks
MOST_ALIKE = 12

Progress = Callable[[int, int], object]


def update(
    root: Path, database: Database, secrets: Secrets, paths: set[str] | None = None, progress: Progress | None = None
) -> None:
    """Looks at the given paths, or else at the whole project."""
    with database.transaction() as sql:  # before the listing, or a file that another process adds would seem gone
        stored = _stamps(sql, paths)
    listed = _all_files(root) if paths is None else not_ignored(root, paths)
    stamps = {path: stamp_of(root, path) for path in listed}
    on_disk = {path: stamp for path, stamp in stamps.items() if stamp}
    gone = stored.keys() - on_disk.keys()
    if gone:
        with _changing(database) as sql:
            sql.executemany("DELETE FROM files WHERE path = ? AND stamp = ?", [(path, stored[path]) for path in gone])
    changed = {path: stamp for path, stamp in on_disk.items() if stored.get(path) != stamp}
    done = 0
    for batch in _batches(changed):
        with database.transaction() as sql:
            current = _stamps(sql, batch)  # another process may have got here first
        wanted = {path: stamp for path, stamp in batch.items() if current.get(path) != stamp}
        if wanted:
            _store(root, database, read_documents(root, wanted, secrets))
        done += len(batch)
        if progress:
            progress(done, len(changed))
    if paths is None and not database.state("complete"):
        database.advance("complete")


def _stamps(sql: sqlite3.Connection, paths: Iterable[str] | None) -> dict[str, str]:
    """The stored stamps of the given paths, or else of all."""
    if paths is None:
        return dict(sql.execute("SELECT path, stamp FROM files"))
    query = "SELECT path, stamp FROM files WHERE path IN (SELECT value FROM json_each(?))"
    return dict(sql.execute(query, [msgspec.json.encode(list(paths)).decode()]))


def _all_files(root: Path) -> list[str]:
    files = list(islice((path for folder in walk(root) for path in folder.files), MOST_FILES + 1))
    if len(files) > MOST_FILES:
        raise HarnessError(f"Not indexed: over {MOST_FILES:,} files. Start in a subfolder, or list some in .ignore.")
    return sorted(files)


def _batches(files: dict[str, str]) -> Iterator[dict[str, str]]:
    """Plain source comes first, since it is what an unfinished index is asked for."""
    batch, size = {}, 0
    for path in sorted(files, key=lambda path: bool(path_tags(path))):
        batch[path] = files[path]
        size += size_to_read(path, files[path]) + FILE_OVERHEAD_BYTES
        if size >= BATCH_BYTES:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


@contextmanager
def _changing(database: Database) -> Iterator[sqlite3.Connection]:
    with database.transaction(write=True) as sql:
        yield sql
        _tidy(sql)
        database.advance("files")


def _store(root: Path, database: Database, documents: list[IndexedFile]) -> None:
    readable = [document for document in documents if document.chunks]
    segment = postings.build(readable) if readable else None
    with _changing(database) as sql:
        stored = _stamps(sql, (document.path for document in documents))
        current = {path for path, stamp in stored.items() if stamp == stamp_of(root, path)}  # by another process
        ids = {document.path: _add_file(sql, document) for document in documents if document.path not in current}
        if segment:
            files = np.array([ids.get(document.path, 0) for document in readable])  # 0 is no file's id
            replace(segment, files=files[segment.files]).save(sql)


def _add_file(sql: sqlite3.Connection, document: IndexedFile) -> int | None:
    sql.execute("DELETE FROM files WHERE path = ?", [document.path])
    row = (document.path, document.stamp, " ".join(document.tags), len(document.chunks))
    file = sql.execute("INSERT INTO files (path, stamp, tags, chunks) VALUES (?, ?, ?, ?)", row).lastrowid
    if document.chunks:
        data = msgspec.msgpack.encode(document.outline)
        sql.execute("INSERT INTO outlines VALUES (?, ?)", (file, data))
    return file


def _tidy(sql: sqlite3.Connection) -> None:
    """Merges segments of like size, so that a query has few to visit, and drops those that no file uses."""
    sizes = sql.execute("SELECT segment, sum(chunks) FROM files WHERE segment GROUP BY segment").fetchall()
    for least, most in pairwise(SEGMENT_SIZES):
        alike = [number for number, size in sizes if least <= size < most]
        if len(alike) > MOST_ALIKE:
            living = np.array(sql.execute("SELECT id FROM files").fetchall())
            postings.merge([postings.Segment.load(sql, number) for number in alike], living).save(sql)
    sql.execute("DELETE FROM segments WHERE id NOT IN (SELECT segment FROM files WHERE segment IS NOT NULL)")
