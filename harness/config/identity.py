"""Tells whether a folder is the one that was seen before, without writing anything into it."""

import fcntl
import os
import struct
import sys
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

MOST_TIMES = 40
SECOND_NS = 1_000_000_000
REPOSITORY_MARK = ".git/description"  # git writes it once, when it makes or clones the repository
# From Linux's headers.
FS_IOC_GETVERSION = 0x80087601
GENERATION_BYTES = 8
AT_FDCWD = -100
STATX_BTIME = 0x800
STATX_BYTES = 256
STATX_MASK_AND_BTIME = "=I76xqI"


class Identity(NamedTuple):
    """It survives a rename, and no copy has it."""

    inode: int
    birth: str  # tells apart the folders that get one inode in turn; empty if the file system does not say


def identity_of(folder: Path) -> Identity | None:
    try:
        status = folder.stat()
    except OSError:
        return None
    return Identity(status.st_ino, _generation(folder) or str(birth_time(folder) or ""))


def times_of(folder: Path) -> dict[str, int]:
    """Modification times that a move to another disk keeps, and that a clone does not have."""
    names = [REPOSITORY_MARK]
    with suppress(OSError), os.scandir(folder) as entries:
        names += [entry.name for entry in islice(entries, MOST_TIMES)]
    times = {name: modified(folder / name) for name in names}
    # Whole seconds come from an archive, which anyone may have.
    return {name: time for name, time in times.items() if time % SECOND_NS}


def has_times(folder: Path, times: dict[str, int], may_be_rounded: bool = False) -> bool:
    """Whether the folder holds the same repository or, without one, at least half of the same entries."""
    if REPOSITORY_MARK in times:
        times = {REPOSITORY_MARK: times[REPOSITORY_MARK]}
    same = 0
    for name, time in times.items():
        now = modified(folder / name)
        if now == time or (may_be_rounded and now == time - time % SECOND_NS):
            same += 1
    return same > 0 and same >= len(times) / 2


def has_names(folder: Path, names: Collection[str]) -> bool:
    """Whether at least half of them are there."""
    return sum(os.path.lexists(folder / name) for name in names) >= len(names) / 2


def modified(path: Path) -> int:
    try:
        return path.lstat().st_mtime_ns
    except OSError:
        return 0


def _generation(folder: Path) -> str:
    """Asked first, because the birth time needs an import that would slow every start."""
    if sys.platform != "linux":
        return ""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            generation = fcntl.ioctl(descriptor, FS_IOC_GETVERSION, bytes(GENERATION_BYTES))
        finally:
            os.close(descriptor)
        if any(generation):
            return generation.hex()
    return ""


def birth_time(folder: Path) -> int:
    """In nanoseconds, or 0 if the system does not say."""
    with suppress(ImportError, AttributeError, OSError):  # Python may lack ctypes, and the C library statx
        if sys.platform != "linux":
            return int(folder.stat().st_birthtime * SECOND_NS)
        import ctypes

        answer = ctypes.create_string_buffer(STATX_BYTES)
        failed = ctypes.CDLL(None).statx(AT_FDCWD, os.fsencode(folder), 0, STATX_BTIME, answer)
        mask, seconds, nanoseconds = struct.unpack_from(STATX_MASK_AND_BTIME, answer.raw)
        if not failed and mask & STATX_BTIME:
            return int(seconds * SECOND_NS + nanoseconds)
    return 0
