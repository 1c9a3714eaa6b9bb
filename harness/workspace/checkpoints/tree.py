"""A folder as it was last seen, and the commands that are running in it.

Whoever scans, in any process, books what it finds to every command that is open. So a command's changes are recorded
even if another instance sees them first, or if its own instance never comes back.
"""

import os
from functools import cached_property
from pathlib import Path

import msgspec

from harness.stamps import Stamp
from harness.workspace.checkpoints.scan import NOTHING, Scan, SeenPath, bytes_of, with_new_stamps
from harness.workspace.checkpoints.scope import Scope, own_folders
from harness.workspace.checkpoints.states import ABSENT, ROOT, State
from harness.workspace.checkpoints.store import CheckpointStore

_decode_stamp = msgspec.json.Decoder(Stamp).decode


class Tree:
    """`seen` mirrors the store's table of that name: each path's state and stamp at the last scan."""

    def __init__(self, root: Path, store: CheckpointStore, scope: Scope) -> None:
        self.root, self.store, self.scope = root, store, scope
        self.seen: dict[str, SeenPath] = {}
        self._kept_bytes = 0
        self._version: tuple[int, int] | None = None
        self._is_first_scan = True

    def scan(self) -> None:
        """Brings `seen` up to date with the disk. Call with the store held exclusively."""
        self._load()
        open_steps = self.store.open_steps()
        paths = self._paths_to_look_at()
        if not paths:
            return
        scan = Scan(
            self.root,
            self.store,
            self.scope,
            self.seen,
            own_folders=self._own_folders,
            kept_bytes=self._kept_bytes,
            rejudge=self._is_first_scan and not open_steps,
        )
        changes = scan.run(paths)
        found = {path: entry for path, entry in scan.found.items() if entry != self.seen.get(path, NOTHING)}
        with self.store.transaction():
            for step in open_steps:
                self.store.record(step, changes)
            self._save(found)
        self._update_seen(found)
        self._is_first_scan = False

    def _paths_to_look_at(self) -> list[str]:
        if self._is_first_scan:  # the ignore rules may have changed since the last run
            self.scope.refresh()
            paths = list(self.seen)
        else:
            paths = with_new_stamps(self.root, self.seen)
        if ROOT not in self.seen:
            return [ROOT, *paths]
        return paths

    def _update_seen(self, found: dict[str, SeenPath]) -> None:
        self._kept_bytes += bytes_of(found.values()) - bytes_of(self.seen.get(path, NOTHING) for path in found)
        for path, entry in found.items():
            if entry == NOTHING:
                del self.seen[path]
            else:
                self.seen[path] = entry

    @cached_property
    def _own_folders(self) -> set[str]:
        return {str(folder.relative_to(self.root)) for folder in own_folders() if folder.is_relative_to(self.root)}

    def _load(self) -> None:
        """Reads `seen` again if another instance has written to the store."""
        with self.store.transaction() as database:
            version = self.store.openings, database.execute("PRAGMA data_version").fetchone()[0]
            if version != self._version:
                self.seen = {
                    os.fsdecode(path): SeenPath(State(mode, digest), _decode_stamp(stamp), bool(ignored))
                    for path, mode, digest, stamp, ignored in database.execute("SELECT * FROM seen")
                }
                self._version = version
                self._kept_bytes = bytes_of(self.seen.values())

    def _save(self, found: dict[str, SeenPath]) -> None:
        present, absent = [], []
        for path, (state, stamp, ignored) in found.items():
            if state == ABSENT:
                absent.append([os.fsencode(path)])
            else:
                present.append([os.fsencode(path), *state, msgspec.json.encode(stamp), ignored])
        with self.store.transaction() as database:
            database.executemany("INSERT OR REPLACE INTO seen VALUES (?, ?, ?, ?, ?)", present)
            database.executemany("DELETE FROM seen WHERE path = ?", absent)
            self.store.release(self.seen[path].state.digest for path in found if path in self.seen)
