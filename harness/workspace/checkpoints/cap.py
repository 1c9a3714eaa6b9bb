"""Holds all of a project's checkpoints under one cap, by dropping the oldest versions."""

import os
import shutil
import sqlite3
from pathlib import Path

from harness.records.text import listed, well_formed
from harness.workspace.checkpoints.scan import SMALL_BYTES
from harness.workspace.checkpoints.states import BEYOND
from harness.workspace.checkpoints.store import CheckpointStore

CAP_BYTES = 256 << 20
KEPT_BYTES = 32 << 20  # of the cap, for the versions that an undo copies out as plain files
LOG_BYTES = 16 << 20  # of the cap, for SQLite's write-ahead log
SMALL_HISTORY_BYTES = 16 << 20  # up to here, large files do not push out the history of source files

# The changes that hold a version which no current file has: the oldest first, and within a step the largest.
DROPPABLE = """SELECT step, path, old, new, max(length(data)) AS size
    FROM changes JOIN content ON digest IN (old, new)
    WHERE NOT EXISTS (SELECT 1 FROM seen WHERE seen.digest = content.digest)
    GROUP BY step, path ORDER BY step, size DESC"""


def enforce(store: CheckpointStore, folder: Path) -> list[str]:
    """Returns what to tell the user. Call with the store held exclusively."""
    news = []
    if store.size() > CAP_BYTES - LOG_BYTES - KEPT_BYTES:
        news += trim_kept(folder, KEPT_BYTES)
        room = CAP_BYTES - LOG_BYTES - sum(map(_size_of, _kept_folders(folder)))
        dropped = _drop_oldest(store, room)
        if dropped:
            store.compact()
            news.append(
                f"Checkpoints reached their cap of {CAP_BYTES >> 20} MB, so the oldest versions were dropped. "
                f"Undo cannot bring those back: {listed(dropped)}."
            )
    if store.log_size() > LOG_BYTES:
        store.compact()
    return news


def room_for_kept(store: CheckpointStore) -> int:
    """Large copies must not push out the very versions that a redo needs."""
    free = CAP_BYTES - LOG_BYTES - store.size()
    return min(max(free, SMALL_BYTES), KEPT_BYTES)


def trim_kept(folder: Path, room: int) -> list[str]:
    """Removes the oldest of the folders that undos have filled. Returns what to tell the user."""
    sizes = {kept: _size_of(kept) for kept in _kept_folders(folder)}
    total = sum(sizes.values())
    removed = []
    for kept, size in sizes.items():
        if total <= room:
            break
        shutil.rmtree(kept, ignore_errors=True)
        removed.append(str(kept))
        total -= size
    if not removed:
        return []
    return [f"To hold the cap on checkpoints, the oldest copies that undo set aside were removed: {listed(removed)}."]


def _drop_oldest(store: CheckpointStore, room: int) -> list[str]:
    """A dropped change stays on record, without its versions, so that an undo can name what it leaves."""
    if store.size() <= room:
        return []
    dropped = set()
    with store.transaction() as database:
        for step, path, old, new, _ in _in_order_of_dropping(database):
            if store.size() <= room:
                break
            database.execute(
                "UPDATE changes SET old_mode = ?, old = ?, new_mode = ?, new = ? WHERE step = ? AND path = ?",
                [*BEYOND, *BEYOND, step, path],
            )
            store.release([old, new])
            dropped.add(well_formed(os.fsdecode(path)))
    return sorted(dropped)


def _in_order_of_dropping(database: sqlite3.Connection) -> list[tuple[int, bytes, bytes, bytes, int]]:
    changes = database.execute(DROPPABLE).fetchall()
    small = [change for change in changes if change[-1] <= SMALL_BYTES]
    if sum(size for *_, size in small) > SMALL_HISTORY_BYTES:
        return changes
    return [change for change in changes if change[-1] > SMALL_BYTES] + small


def _kept_folders(folder: Path) -> list[Path]:
    """The oldest first."""
    return sorted(folder.glob("kept-*/*"), key=lambda kept: kept.lstat().st_mtime_ns)


def _size_of(folder: Path) -> int:
    return sum(Path(parent, name).lstat().st_size for parent, _, names in os.walk(folder) for name in names)
