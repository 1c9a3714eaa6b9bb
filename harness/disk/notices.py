"""Linux's list of the entries that have changed, which spares a `stat` for each of the others.

The kernel queues a notice before the change returns to whoever made it, and says so when it drops one. Unlike a
watcher's report, an answer here therefore does not depend on timing. Where there is any doubt, there is no answer.
"""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from inotify_simple import INotify, flags

from harness.stamps import stamp_of

ENTRIES = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.ATTRIB
CONTENTS = flags.MODIFY | flags.CLOSE_WRITE
LOST_TRACK = flags.Q_OVERFLOW | flags.UNMOUNT
# Others, such as network shares and a virtual machine's mounts, can change without this kernel's knowledge.
LOCAL = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay"}
SHARE_OF_WATCHES = 8  # the user's editor needs them too


class Notices:
    """Paths are absolute, or start from `root`."""

    def __init__(self, root: Path, *, contents: bool) -> None:
        self._root = root
        self._events = ENTRIES | (CONTENTS if contents else 0)
        self._names: dict[int, set[str]] = {}  # through links and moves, what is watched can have several
        self._inode = 0
        self._queue: INotify | None = None
        with suppress(OSError):
            if sys.platform == "linux" and _is_local(root.resolve()):
                self._most = int(Path("/proc/sys/fs/inotify/max_user_watches").read_text()) // SHARE_OF_WATCHES
                self._queue = INotify()

    def __del__(self) -> None:
        self._stop()

    def watch(self, paths: Iterable[str]) -> None:
        """From now on a folder's entries are noticed, but not its subfolders', and a file under any of its names."""
        for path in paths:
            if self._queue is None:
                return
            try:
                number = self._queue.add_watch(os.path.join(self._root, path), self._events)  # noqa: PTH118
                self._names.setdefault(number, set()).add(path)
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                continue  # its parent's notice tells when that changes
            except OSError:
                self._stop()
            if len(self._names) > self._most:
                self._stop()

    def take(self) -> set[str] | None:
        """The paths that may have changed since the last call, and their folders. None if any may have."""
        if self._queue is None:
            return None
        inode, self._inode = self._inode, stamp.inode if (stamp := stamp_of(self._root)) else 0
        is_whole, paths = inode == self._inode, set()
        for number, what, _, name in self._queue.read(timeout=0):
            # A folder that moves, or changes its mode, takes with it all that is below.
            if what & LOST_TRACK or (what & flags.ISDIR and not what & (flags.CREATE | flags.DELETE)):
                is_whole = False
            elif what & flags.IGNORED:
                self._names.pop(number, None)
            else:
                for path in self._names.get(number, ()):
                    paths |= {path, f"{path}/{name}".removeprefix("./")} if name else {path}
        return paths if is_whole else None

    def _stop(self) -> None:
        queue, self._queue, self._names = self._queue, None, {}
        if queue:
            queue.close()


def _is_local(root: Path) -> bool:
    """Whether that holds of the root's file system, and of all that are mounted inside it."""
    lines = os.fsdecode(Path("/proc/self/mounts").read_bytes()).splitlines()
    kinds = {Path(place.replace("\\040", " ")): kind for _, place, kind, *_ in map(str.split, lines)}
    own = next((kinds[folder] for folder in (root, *root.parents) if folder in kinds), "")
    return {own, *(kind for place, kind in kinds.items() if place.is_relative_to(root))} <= LOCAL
