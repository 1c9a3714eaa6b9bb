"""What a path holds, and how that changed."""

import hashlib
import os
import stat
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessError
from harness.secrets import is_secret_file
from harness.workspace.files.reading import read_bytes

ROOT = "."


class State(NamedTuple):
    mode: int  # with the file type, as `lstat` gives it
    digest: bytes = b""  # of a file's content or a link's target

    @property
    def known(self) -> bool:
        """Whether the state could be restored: the path has a copy, or is absent."""
        return self.mode >= 0

    @property
    def is_folder(self) -> bool:
        return self.known and stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        return self.known and stat.S_ISREG(self.mode)


ABSENT = State(0)
IGNORED = State(-1)  # something is there, but we keep no copy of it
BEYOND = State(-2)  # something is there, but it is unreadable or past a limit


class PathChange(NamedTuple):
    path: str  # relative to the project, or absolute outside it
    before: State
    after: State
    unsure: bool = False  # it happened during a command, so it may have been the user's doing
    ignored: bool = False  # a command changed a file that the project ignores, so its content is never shown

    @property
    def reversible(self) -> bool:
        return self.before.known and self.after.known


def parent_of(path: str) -> str:
    return path.rpartition("/")[0] or ROOT


def digest_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def read_state(path: Path, mode: int) -> tuple[State, bytes]:
    """What is at the path itself, given its mode. A link is not followed."""
    if stat.S_ISDIR(mode):
        return State(mode), b""
    try:
        data = _link_target(path) if stat.S_ISLNK(mode) else read_bytes(path)
    except (OSError, HarnessError):
        return BEYOND, b""
    return State(mode, digest_of(data)), data


def _link_target(link: Path) -> bytes:
    return os.fsencode(os.readlink(link))  # noqa: PTH115 (a Path would tidy the target's spelling)


def net(changes: list[PathChange]) -> dict[str, list[PathChange]]:
    """The reversible changes by path, in order, joined wherever nobody else came between."""
    chains: dict[str, list[PathChange]] = {}
    for change in changes:
        if not change.reversible:
            continue
        chain = chains.setdefault(change.path, [])
        if chain and _leads_to(chain[-1], change):
            earlier = chain.pop()
            unsure, ignored = earlier.unsure or change.unsure, earlier.ignored or change.ignored
            change = PathChange(change.path, earlier.before, change.after, unsure, ignored)
        if change.before != change.after:
            chain.append(change)
    return {path: chain for path, chain in chains.items() if chain}


def private_paths(changes: list[PathChange]) -> set[str]:
    """Files of secrets, ignored files, and files that got the earlier content of one, as by a rename."""
    private = [change for change in changes if change.ignored or is_secret_file(change.path)]
    contents = {change.before.digest for change in private} - {b"", digest_of(b"")}
    heirs = [change for change in changes if change.after.digest in contents]
    return {change.path for change in private + heirs}


def _leads_to(earlier: PathChange, later: PathChange) -> bool:
    if earlier.before == ABSENT and earlier.after.is_file and later.before.is_file:
        return earlier.after.digest == later.before.digest  # a new file's mode is recorded before it has one
    return earlier.after == later.before
