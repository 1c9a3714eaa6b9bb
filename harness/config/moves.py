"""Keeps a data folder with its project when that is renamed or moved, and away from any other project."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.config.identity import REPOSITORY_MARK, Identity, has_times, identity_of, modified
from harness.config.owner import Owner, owner_by_checkpoints, read_owner, write_owner

PERMISSIONS = ("trusted-*", "allowed.txt")


def settle(folder: Path, root: Path) -> Path | None:
    """Leaves this project's data at `folder`, or nothing. Returns where the data was, if it has been moved."""
    identity = identity_of(root)
    if identity is None or not folder.parent.is_dir():
        return None
    owner = read_owner(folder)
    if owner and (owner.path, owner.identity) == (str(root), identity):
        _withdraw_from_another_repository(folder, owner, root)
        return None
    with _locked(folder.parent):
        found = _find(folder, root, identity)
        if folder.exists() and (found is None or found[0] != folder):
            folder.rename(f"{folder}-earlier-{time.time_ns()}")  # its own project may yet come for it
        if found is None:
            return None
        source, original = found
        source.rename(folder)
        _withdraw_from_another_repository(folder, read_owner(folder), root)
        write_owner(folder, root, original)
        return source


def note_times(folder: Path, root: Path) -> None:
    """Brings the record up to date with what a run has changed."""
    owner = read_owner(folder)
    if owner and owner.identity == identity_of(root):
        with suppress(OSError):
            write_owner(folder, root, owner.original)


def _find(folder: Path, root: Path, identity: Identity) -> tuple[Path, Identity | None] | None:
    """The project's data, and the folder that may still claim it if the project is only a copy of that one."""
    here = read_owner(folder)
    if here and here.identity == identity:
        return folder, here.original
    if folder.exists() and here is None and _take_over_unrecorded(folder, root, identity):
        return folder, None
    owners = dict(_owners(folder.parent))
    for data, owner in owners.items():
        if owner.is_at(root) and not owner.is_elsewhere(root):
            return data, owner.original
        if identity.birth and owner.original == identity:
            return data, None
    for data, owner in owners.items():
        if _is_copy(owner, root, identity) and not owner.is_elsewhere(root):
            return data, owner.original or owner.identity
    return None


def _take_over_unrecorded(folder: Path, root: Path, identity: Identity) -> bool:
    """Data with no record goes by its path, unless its checkpoints show that it is another project's."""
    owner = owner_by_checkpoints(folder)
    if owner is None or owner.is_at(root):
        return True
    if owner.is_elsewhere(root):
        return False
    if not identity.birth or has_times(root, owner.times, may_be_rounded=True):
        return True
    if owner.resembles(root):
        _withdraw_permissions(folder)  # it may be a stranger's clone
    return owner.resembles(root)


def _is_copy(owner: Owner, root: Path, identity: Identity) -> bool:
    """As after a move to another disk, or a restore from a backup."""
    if owner.path != str(root):
        return bool(owner.path) and has_times(root, owner.times)
    if not identity.birth and REPOSITORY_MARK not in owner.times:
        return True  # such a file system may not keep inodes either, which leaves only the path to go by
    return has_times(root, owner.times, may_be_rounded=True)


def _owners(base: Path) -> Iterator[tuple[Path, Owner]]:
    """The latest first."""
    for folder in sorted(base.iterdir(), key=modified, reverse=True):
        owner = read_owner(folder) or owner_by_checkpoints(folder)
        if owner:
            yield folder, owner


def _withdraw_from_another_repository(folder: Path, owner: Owner | None, root: Path) -> None:
    """A folder that was emptied and cloned into again keeps its sessions, but not the right to run things."""
    if owner is None or REPOSITORY_MARK not in owner.times or has_times(root, owner.times, may_be_rounded=True):
        return
    _withdraw_permissions(folder)
    write_owner(folder, root, owner.original)


def _withdraw_permissions(folder: Path) -> None:
    for pattern in PERMISSIONS:
        for file in folder.glob(pattern):
            file.unlink(missing_ok=True)


@contextmanager
def _locked(base: Path) -> Iterator[None]:
    descriptor = os.open(base, os.O_RDONLY)
    try:
        with suppress(OSError):  # a network disk may not lock a folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
