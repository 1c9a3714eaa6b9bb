"""Finds what changed on disk since it was last seen. What has not changed costs one `lstat`."""

import itertools
import os
import stat
import time
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from harness.stamps import Stamp, fields_of
from harness.workspace.checkpoints.scope import IF_SMALL, Scope, Verdict
from harness.workspace.checkpoints.states import ABSENT, BEYOND, IGNORED, ROOT, PathChange, State, parent_of, read_state
from harness.workspace.checkpoints.store import CheckpointStore
from harness.workspace.files.ignore import IGNORE_FILES, slashed

MAX_ENTRIES = 100_000
MAX_TOTAL_BYTES = 192 << 20  # of current files; the rest of the cap is always there for earlier versions
# Ignored paths get a part of both limits.
MAX_IGNORED_ENTRIES = 5000
MAX_IGNORED_BYTES = 48 << 20
LARGEST_IGNORED_FOLDER = 1000  # entries
LARGEST_IGNORED_FILE = 16 << 20
SMALL_BYTES = 256 << 10
SHARE_FOR_SMALL_FILES = 1 / 8  # of the total; large files leave it free for source files that come later
MAX_SECONDS = 60
BATCH_BYTES = 4 << 20
NO_STAMP = Stamp(0, 0, 0, 0, 0)


class SeenPath(NamedTuple):
    """A path as a scan found it."""

    state: State
    stamp: Stamp
    ignored: bool = False  # it has a copy although the project ignores it


NOTHING = SeenPath(ABSENT, NO_STAMP)


def bytes_of(entries: Iterable[SeenPath]) -> int:
    return sum(stamp.size for state, stamp, _ in entries if state.digest)


def with_new_stamps(root: Path, seen: dict[str, SeenPath]) -> list[str]:
    """The paths whose stamps have changed. This loop is nearly all that a checkpoint costs."""
    try:
        top = os.open(root, os.O_RDONLY)
    except OSError:
        return list(seen)
    found = []
    lstat = os.lstat
    for path, (_, stamp, _) in seen.items():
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

    With `rejudge`, a path that is now out of scope loses its copy; otherwise what was covered stays covered.
    """

    def __init__(
        self,
        root: Path,
        store: CheckpointStore,
        scope: Scope,
        seen: dict[str, SeenPath],
        *,
        own_folders: set[str],
        kept_bytes: int,
        rejudge: bool,
    ) -> None:
        self._root = root
        self._base = slashed(root)
        self._store = store
        self._scope = scope
        self._seen = seen
        self._own_folders = own_folders
        self._kept_bytes = kept_bytes
        self._rejudge = rejudge
        self._started = time.time_ns()
        self._deadline = time.monotonic() + MAX_SECONDS
        self._entries_left = MAX_ENTRIES - len(seen)
        self._listed: dict[str, set[str]] = {}
        self._unread: dict[str, Stamp] = {}
        self._ignored: set[str] = set()  # those that get a copy if they are small
        self._new_ignored_entries = 0
        self._uncovered: set[tuple[int, int, int]] = set()  # to recognise an uncovered file under a new name
        self._came_into_view: set[str] = set()  # new to us but not to the disk, so an undo must not delete them
        self._left_view: set[str] = set()  # no longer covered, but still on the disk
        self.found: dict[str, SeenPath] = {}

    def run(self, paths: list[str]) -> list[PathChange]:
        if any(path.rpartition("/")[2] in IGNORE_FILES for path in paths):
            ignored = [path for path, entry in self._seen.items() if entry.state == IGNORED]
            paths = list({*paths, *ignored})
        levels = defaultdict[int, list[str]](list)
        for path in paths:
            levels[_depth(path)].append(path)
            old = self._seen.get(path, NOTHING)
            if not old.state.known:
                self._uncovered.add(_identity(old.stamp))
        while levels:  # shallow paths first: they matter most if a limit is reached
            depth = min(levels)
            children = self._look_at(levels.pop(depth))
            if children:
                levels[depth + 1] += children
        self._close_folders()
        self._read_files()
        return [self._change(path, entry) for path, entry in self.found.items() if self._has_changed(path, entry)]

    @cached_property
    def _seen_ignored(self) -> list[SeenPath]:
        return [entry for entry in self._seen.values() if entry.ignored]

    def _change(self, path: str, new: SeenPath) -> PathChange:
        old = self._seen.get(path, NOTHING)
        return PathChange(path, old.state, new.state, ignored=old.ignored or new.ignored)

    def _look_at(self, paths: list[str]) -> list[str]:
        """Returns the new paths in those that are folders."""
        stamps = {path: stamp for path in paths if (stamp := self._stamp(path))}
        coverage = self._coverage(stamps)
        children: list[str] = []
        for path, stamp in stamps.items():
            old, covered = self._seen.get(path, NOTHING), coverage[path]
            if path not in self._seen:
                if covered is None:
                    self._entries_left += 1  # it was counted when its folder was listed
                if _identity(stamp) in self._uncovered:
                    self._came_into_view.add(path)
            if covered == IF_SMALL:
                self._ignored.add(path)
            if covered is None:
                self.found[path] = NOTHING
            elif not covered:
                self.found[path] = SeenPath(IGNORED, stamp)
            elif stat.S_ISDIR(stamp.mode):
                children += self._list(path, stamp)
            elif old.stamp != stamp or not old.state.known or old.ignored != (path in self._ignored):
                self._unread[path] = stamp
        return children

    def _coverage(self, stamps: dict[str, Stamp]) -> dict[str, Verdict | None]:
        """Each path's verdict, or None to pass over it."""
        coverage: dict[str, Verdict | None] = {}
        to_judge: dict[str, str] = {}  # each path, as the scope wants it spelt
        for path, stamp in stamps.items():
            if path == ROOT or (not self._rejudge and self._was_covered(path, stamp)):
                coverage[path] = True
            elif path in self._own_folders:
                coverage[path] = None
            elif stat.S_ISDIR(stamp.mode):
                to_judge[path] = path + "/"
            else:
                to_judge[path] = path
        verdicts = self._scope.judge(list(to_judge.values()))
        return coverage | {path: verdicts.get(spelling) for path, spelling in to_judge.items()}

    def _stamp(self, path: str) -> Stamp | None:
        if path != ROOT and path not in self._listed.get(parent_of(path), [path]):
            self.found[path] = NOTHING  # on a disk that ignores case, `lstat` would still find a renamed file
            return None
        try:
            stamp = Stamp(*fields_of(os.lstat(self._base + path)))
        except (FileNotFoundError, NotADirectoryError):
            self.found[path] = NOTHING
            return None
        except OSError:
            self.found[path] = SeenPath(BEYOND, NO_STAMP)
            return None
        if stamp.is_young(self._started):
            return stamp._replace(changed=-self._started)  # equals no later stamp, so the next scan looks again
        return stamp

    def _was_covered(self, path: str, stamp: Stamp) -> bool:
        old, _, ignored = self._seen.get(path, NOTHING)
        return not ignored and old.known and old != ABSENT and stat.S_IFMT(old.mode) == stat.S_IFMT(stamp.mode)

    def _list(self, folder: str, stamp: Stamp) -> list[str]:
        """Its new paths. A folder is listed whole or not at all, or an old file could later pass for a new one."""
        old = self._seen.get(folder, NOTHING).state
        prefix = "" if folder == ROOT else folder + "/"
        ignored = folder in self._ignored
        room = self._room_in_folder(old, ignored)
        try:
            with os.scandir(self._base + folder) as entries:
                paths = {prefix + entry.name for entry in itertools.islice(entries, room + 1)}
        except OSError:
            paths = None
        if paths is None or len(paths) > room:
            self._leave_out(folder, stamp)
            return []
        self._listed[folder] = paths
        new = sorted(path for path in paths if path not in self._seen)
        self.found[folder] = SeenPath(State(stamp.mode), stamp, ignored)
        if ignored:
            self._new_ignored_entries += len(new)
        self._entries_left -= len(new)
        if folder in self._came_into_view or not old.known:
            self._came_into_view.update(new)
        return new

    def _room_in_folder(self, old: State, ignored: bool) -> int:
        """How many entries it may have."""
        if old.is_folder:
            return MAX_IGNORED_ENTRIES if ignored else MAX_ENTRIES
        if time.monotonic() >= self._deadline:
            return 0
        room = self._entries_left
        if ignored:
            ignored_left = MAX_IGNORED_ENTRIES - len(self._seen_ignored) - self._new_ignored_entries
            room = min(room, ignored_left, LARGEST_IGNORED_FOLDER)
        return max(room, 0)

    def _leave_out(self, path: str, stamp: Stamp) -> None:
        state = IGNORED if path in self._ignored else BEYOND
        self.found[path] = SeenPath(state, stamp)

    def _close_folders(self) -> None:
        """Drops all that lay in a folder which is now a link, or is no longer covered."""
        was_folder = [path for path in (*self.found, *self._unread) if self._seen.get(path, NOTHING).state.is_folder]
        closed = {path for path in was_folder if not self.found.get(path, NOTHING).state.is_folder}
        if not closed:
            return
        for path in sorted({*self._seen, *self.found, *self._unread} - {ROOT}):
            parent = parent_of(path)
            if parent in closed:
                closed.add(path)
                self._unread.pop(path, None)
                if parent in self._left_view or not self.found.get(parent, NOTHING).state.known:
                    self._left_view.add(path)
                self.found[path] = NOTHING

    def _read_files(self) -> None:
        """Small files first, so that a few large ones cannot crowd out the source."""
        if not self._unread:
            return
        replaced = [self._seen.get(path, NOTHING) for path in {*self._unread, *self.found}]
        room = MAX_TOTAL_BYTES - self._kept_bytes + bytes_of(replaced)
        ignored_room = MAX_IGNORED_BYTES + bytes_of(entry for entry in replaced if entry.ignored)
        if self._ignored:
            ignored_room -= bytes_of(self._seen_ignored)
        batch: dict[bytes, bytes] = {}
        batch_size = 0
        for path in sorted(self._unread, key=self._reading_order):
            stamp, ignored = self._unread[path], path in self._ignored
            fits = _fits(stamp.size, room, MAX_TOTAL_BYTES)
            if ignored and not self._seen.get(path, NOTHING).state.digest:  # one that has a copy may grow
                is_small = stamp.size <= LARGEST_IGNORED_FILE
                fits = fits and is_small and _fits(stamp.size, ignored_room, MAX_IGNORED_BYTES)
            if not fits or time.monotonic() >= self._deadline:
                self._leave_out(path, stamp)
                continue
            state, data = read_state(self._root / path, stamp.mode)
            self.found[path] = SeenPath(state, stamp, ignored)
            room -= len(data)
            if ignored:
                ignored_room -= len(data)
            if state.known:
                batch[state.digest] = data
                batch_size += len(data)
            if batch_size > BATCH_BYTES:
                self._store.put(batch)
                batch, batch_size = {}, 0
        self._store.put(batch)

    def _reading_order(self, path: str) -> tuple[bool, int, int]:
        """Of ignored files the shallow come first: a database matters more than a folder of uploads."""
        size = self._unread[path].size
        nesting = path.count("/") if path in self._ignored else 0
        return size > SMALL_BYTES, nesting, size

    def _has_changed(self, path: str, new: SeenPath) -> bool:
        if path in self._came_into_view or path in self._left_view:
            return False
        old = self._seen.get(path, NOTHING)
        if old.state.known and new.state.known:
            return old.state != new.state
        # With no copy to compare, the stamps decide. A young stamp holds no real change time.
        if old.stamp.changed > 0 and new.stamp.changed > 0:
            return old.stamp != new.stamp
        return old.stamp._replace(changed=0) != new.stamp._replace(changed=0)


def _depth(path: str) -> int:
    if path == ROOT:
        return 0
    return path.count("/") + 1


def _identity(stamp: Stamp) -> tuple[int, int, int]:
    """The part of a stamp that survives a rename."""
    return stamp.inode, stamp.size, stamp.modified


def _fits(size: int, room: int, total: int) -> bool:
    if size <= SMALL_BYTES:
        return size <= room
    return size <= room - total * SHARE_FOR_SMALL_FILES
