"""Finds what changed on disk since it was last seen. What has not changed costs one `lstat`."""

import itertools
import os
import stat
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from harness.stamps import Stamp, fields_of
from harness.workspace.checkpoints.states import ABSENT, BEYOND, IGNORED, ROOT, Change, State, parent_of, read_state
from harness.workspace.files.ignore import IGNORE_FILES, slashed

if TYPE_CHECKING:
    from harness.workspace.checkpoints.tree import Tree

MAX_ENTRIES = 100_000
MAX_TOTAL_BYTES = 256 << 20
SMALL_BYTES = 256 << 10
MAX_SECONDS = 60
BATCH_BYTES = 4 << 20
NO_STAMP = Stamp(0, 0, 0, 0, 0)


class Entry(NamedTuple):
    state: State
    stamp: Stamp


NOTHING = Entry(ABSENT, NO_STAMP)


def bytes_of(entries: Iterable[Entry]) -> int:
    return sum(stamp.size for state, stamp in entries if state.digest)


def suspects(root: Path, seen: dict[str, Entry]) -> list[str]:
    """The paths whose stamps have changed. Without notices, this loop is nearly all that a checkpoint costs."""
    try:
        top = os.open(root, os.O_RDONLY)
    except OSError:
        return list(seen)
    found = []
    lstat = os.lstat
    for path, (_, stamp) in seen.items():
        try:
            if fields_of(lstat(path, dir_fd=top)) == stamp:
                continue
        except OSError:
            pass
        found.append(path)
    os.close(top)
    return found


class Scan:
    """Looks at the given paths, and at whatever is new in those that are folders.

    With `rejudge`, a path that is now ignored loses its copy; otherwise what was covered stays covered.
    """

    def __init__(self, tree: "Tree", rejudge: bool) -> None:
        self._root, self._base, self._own, self._kept_bytes = tree.root, slashed(tree.root), tree.own, tree.kept_bytes
        self._seen, self._scope, self._vault, self._rejudge = tree.seen, tree.scope, tree.vault, rejudge
        self._started = time.time_ns()
        self._deadline = time.monotonic() + MAX_SECONDS
        self._room = MAX_ENTRIES - len(tree.seen)
        self._listed: dict[str, set[str]] = {}
        self._unread: dict[str, Stamp] = {}
        self._uncovered: set[tuple[int, ...]] = set()  # to know an uncovered file again under a new name
        self._surfaced: set[str] = set()  # new to us but not to the disk, so an undo must not delete them
        self._vanished: set[str] = set()  # likewise: gone from view, but not from the disk
        self.found: dict[str, Entry] = {}

    def run(self, paths: list[str]) -> list[Change]:
        if any(path.rpartition("/")[2] in IGNORE_FILES for path in paths):
            paths = list({*paths, *(path for path, entry in self._seen.items() if entry.state == IGNORED)})
        levels = defaultdict[int, list[str]](list)
        for path in paths:
            levels[path.count("/") + (path != ROOT)].append(path)
            if not (old := self._seen.get(path, NOTHING)).state.known:
                self._uncovered.add(old.stamp[1:4])
        while levels:  # shallow paths first: they matter most if a limit is reached
            depth = min(levels)
            if children := self._look_at(levels.pop(depth)):
                levels[depth + 1] += children
        self._close_folders()
        self._read_files()
        return [change for path, entry in self.found.items() if (change := self._change(path, entry))]

    def _look_at(self, paths: list[str]) -> list[str]:
        stamps = {path: stamp for path in paths if (stamp := self._stamp(path))}
        names = {path: path + "/" * stat.S_ISDIR(stamp.mode) for path, stamp in stamps.items()}
        settled = {path for path in stamps if path == ROOT or (not self._rejudge and self._was_covered(path, stamps))}
        passed = settled | self._own
        verdicts = self._scope.judge([name for path, name in names.items() if path not in passed])
        children: list[str] = []
        for path, stamp in stamps.items():
            covered = True if path in settled else verdicts.get(names[path])
            if path not in self._seen:
                self._room += covered is None
                if stamp[1:4] in self._uncovered:
                    self._surfaced.add(path)
            if covered is None:
                self.found[path] = NOTHING
            elif not covered:
                self.found[path] = Entry(IGNORED, stamp)
            elif stat.S_ISDIR(stamp.mode):
                children += self._list(path, stamp)
            elif (old := self._seen.get(path, NOTHING)).stamp != stamp or not old.state.known:
                self._unread[path] = stamp
        return children

    def _stamp(self, path: str) -> Stamp | None:
        if path != ROOT and path not in self._listed.get(parent_of(path), [path]):
            self.found[path] = NOTHING  # on a disk that ignores case, `lstat` would still find a renamed file
            return None
        try:
            stamp = Stamp(*fields_of(os.lstat(self._base + path)))
        except OSError as error:
            gone = isinstance(error, FileNotFoundError | NotADirectoryError)
            self.found[path] = NOTHING if gone else Entry(BEYOND, NO_STAMP)
            return None
        return stamp._replace(changed=-self._started) if stamp.is_young(self._started) else stamp

    def _was_covered(self, path: str, stamps: dict[str, Stamp]) -> bool:
        old = self._seen.get(path, NOTHING).state
        return old.mode > 0 and stat.S_IFMT(old.mode) == stat.S_IFMT(stamps[path].mode)

    def _list(self, folder: str, stamp: Stamp) -> list[str]:
        """Its new paths. A folder is listed whole or not at all, or an old file could later pass for a new one."""
        old = self._seen.get(folder, NOTHING).state
        prefix = "" if folder == ROOT else folder + "/"
        room = MAX_ENTRIES if old.is_folder else max(self._room, 0) if time.monotonic() < self._deadline else 0
        try:
            with os.scandir(self._base + folder) as entries:
                paths = {prefix + entry.name for entry in itertools.islice(entries, room + 1)}
        except OSError:
            paths = None
        if paths is None or len(paths) > room:
            self.found[folder] = Entry(BEYOND, stamp)
            return []
        self._listed[folder] = paths
        new = sorted(path for path in paths if path not in self._seen)
        self.found[folder] = Entry(State(stamp.mode), stamp)
        self._room -= len(new)
        if folder in self._surfaced or not old.known:
            self._surfaced.update(new)
        return new

    def _close_folders(self) -> None:
        """Drops all that lay in a folder which is now a link, or is no longer covered."""
        was_folder = [path for path in (*self.found, *self._unread) if self._seen.get(path, NOTHING).state.is_folder]
        closed = {path for path in was_folder if not self.found.get(path, NOTHING).state.is_folder}
        if not closed:
            return
        for path in sorted({*self._seen, *self.found, *self._unread} - {ROOT}):
            if (parent := parent_of(path)) in closed:
                closed.add(path)
                self._unread.pop(path, None)
                if parent in self._vanished or not self.found.get(parent, NOTHING).state.known:
                    self._vanished.add(path)
                self.found[path] = NOTHING

    def _read_files(self) -> None:
        """Small files first, so that a few large ones cannot crowd out the source."""
        if not self._unread:
            return
        replaced = (self._seen.get(path, NOTHING) for path in {*self._unread, *self.found})
        room = MAX_TOTAL_BYTES - self._kept_bytes + bytes_of(replaced)
        batch: dict[bytes, bytes] = {}
        batch_size = 0
        for path, stamp in sorted(self._unread.items(), key=lambda item: item[1].size):
            reserved = 0 if stamp.size <= SMALL_BYTES else MAX_TOTAL_BYTES // 8  # for the source that is still to come
            fits = stamp.size <= room - reserved and time.monotonic() < self._deadline
            state, data = read_state(self._root / path, stamp.mode) if fits else (BEYOND, b"")
            self.found[path] = Entry(state, stamp)
            room -= len(data)
            if state.known:
                batch[state.digest] = data
                batch_size += len(data)
            if batch_size > BATCH_BYTES:
                self._vault.put(batch)
                batch, batch_size = {}, 0
        self._vault.put(batch)

    def _change(self, path: str, new: Entry) -> Change | None:
        old = self._seen.get(path, NOTHING)
        if path in self._surfaced or path in self._vanished:
            return None
        if old.state.known and new.state.known:
            return Change(path, old.state, new.state) if old.state != new.state else None
        compared = 5 if min(old.stamp.changed, new.stamp.changed) > 0 else 4  # a young stamp has no change time
        return Change(path, old.state, new.state) if old.stamp[:compared] != new.stamp[:compared] else None
