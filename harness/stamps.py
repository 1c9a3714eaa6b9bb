"""What `stat` says of whether a path has changed."""

import os
import time
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

FINE_TICK_NS = 30_000_000
COARSE_TICK_NS = 2_000_000_000
ROUND_TIME_NS = 10_000_000  # a time that is a multiple of this suggests a file system with a coarse clock

fields_of = attrgetter("st_mode", "st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")


class Stamp(NamedTuple):
    """No program can set the change time, so a save that keeps the size and the modification time still shows."""

    mode: int
    inode: int
    size: int
    modified: int
    changed: int

    def is_young(self, now: int) -> bool:
        """Clocks tick: until this tick is over, a second change could leave the same stamp."""
        tick = FINE_TICK_NS if self.changed % ROUND_TIME_NS else COARSE_TICK_NS
        return now - self.changed < tick


def stamp_of(path: str | Path) -> Stamp | None:
    """Follows links. None if nothing is there."""
    try:
        return Stamp(*fields_of(os.stat(path)))  # noqa: PTH116 (a Path would cost more than the call)
    except (OSError, ValueError):
        return None


def settled_stamp(path: str | Path) -> object:
    """Take it before reading. It equals a later `stamp_of` only if the path has not changed since."""
    stamp = stamp_of(path)
    if stamp and stamp.is_young(time.time_ns()):
        return object()  # equals nothing, so the path is read again next time
    return stamp
