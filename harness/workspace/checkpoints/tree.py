"""A folder as it was last seen, and the commands that are running in it.

Whoever scans, in any process, books what it finds to every command that is open. So a command's changes are recorded
even if another instance sees them first, or if its own instance never comes back.
"""

import os
from functools import cached_property
from pathlib import Path
from stat import S_ISDIR

import msgspec

from harness.disk.notices import Notices
from harness.stamps import Stamp
from harness.workspace.checkpoints.scan import NOTHING, Entry, Scan, bytes_of, suspects
from harness.workspace.checkpoints.scope import Scope, own_folders
from harness.workspace.checkpoints.states import ROOT, State
from harness.workspace.checkpoints.store import CheckpointStore

_decode_stamp = msgspec.json.Decoder(Stamp).decode


class Tree:
    def __init__(self, root: Path, vault: CheckpointStore, scope: Scope) -> None:
        self.root, self.vault, self.scope = root, vault, scope
        self.seen: dict[str, Entry] = {}
        self.kept_bytes = 0
        self._version: tuple[int, int] | None = None
        self._surveyed = False
        self._unwatched: set[str] | None = None  # could have changed with no notice; None if all could

    def scan(self, *, thorough: bool = False) -> None:
        """Call with the vault held exclusively. A `thorough` scan does not rely on notices."""
        self._load()
        open_steps = self.vault.open_steps()
        noticed, unwatched, self._unwatched = self._notices.take(), self._unwatched, None
        if not self._surveyed:  # the rules may have changed since the last run
            self.scope.refresh()
            paths = list(self.seen)
        elif thorough or noticed is None or unwatched is None:
            paths = suspects(self.root, self.seen)
        else:
            paths = suspects(self.root, {path: self.seen[path] for path in noticed | unwatched if path in self.seen})
        if not paths and ROOT in self.seen:
            self._unwatched = set()
            return
        scan = Scan(self, rejudge=not self._surveyed and not open_steps)
        changes = scan.run(paths if ROOT in self.seen else [ROOT, *paths])
        found = {path: entry for path, entry in scan.found.items() if entry != self.seen.get(path, NOTHING)}
        with self.vault.transaction():
            for step in open_steps:
                self.vault.record(step, changes)
            self._save(found)
        self.kept_bytes += bytes_of(found.values()) - bytes_of(self.seen.get(path, NOTHING) for path in found)
        self.seen.update(found)
        for path in [path for path, entry in found.items() if entry == NOTHING]:
            del self.seen[path]
        self._watch(found)
        self._surveyed, self._unwatched = True, set(found)

    @cached_property
    def own(self) -> set[str]:
        return {str(folder.relative_to(self.root)) for folder in own_folders() if folder.is_relative_to(self.root)}

    @cached_property
    def _notices(self) -> Notices:
        return Notices(self.root, contents=True)

    def _watch(self, entries: dict[str, Entry]) -> None:
        """Files too: their folder gets no notice of a write through a hard link elsewhere."""
        self._notices.watch(path for path, (state, stamp) in entries.items() if state.is_file or S_ISDIR(stamp.mode))

    def _load(self) -> None:
        """Catches up with other instances."""
        with self.vault.transaction() as database:
            version = self.vault.openings, database.execute("PRAGMA data_version").fetchone()[0]
            if version != self._version:
                self.seen = {
                    os.fsdecode(path): Entry(State(mode, digest), _decode_stamp(stamp))
                    for path, mode, digest, stamp in database.execute("SELECT * FROM seen")
                }
                self._version, self._unwatched, self.kept_bytes = version, None, bytes_of(self.seen.values())
                self._watch(self.seen)

    def _save(self, found: dict[str, Entry]) -> None:
        rows = [(os.fsencode(path), *state, msgspec.json.encode(stamp)) for path, (state, stamp) in found.items()]
        with self.vault.transaction() as database:
            database.executemany("INSERT OR REPLACE INTO seen VALUES (?, ?, ?, ?)", (row for row in rows if row[1]))
            database.executemany("DELETE FROM seen WHERE path = ?", (row[:1] for row in rows if not row[1]))
            self.vault.release(self.seen[path].state.digest for path in found if path in self.seen)
