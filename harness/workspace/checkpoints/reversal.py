"""Works out what taking changes back would do to the disk as it is now, and does it."""

import os
import shutil
import stat
import uuid
from contextlib import suppress
from pathlib import Path

from harness.errors import HarnessError
from harness.records.text import well_formed
from harness.stamps import stamp_of
from harness.workspace.checkpoints.merging import merge
from harness.workspace.checkpoints.states import (
    ABSENT,
    BEYOND,
    ROOT,
    PathChange,
    State,
    digest_of,
    net,
    parent_of,
    read_state,
)
from harness.workspace.checkpoints.store import CheckpointStore


class Reversal:
    """The `moves` that take changes back, each from a path's present state to its restored one.

    With `force`, later edits are overwritten; otherwise they are merged, or they conflict.
    """

    def __init__(self, root: Path, store: CheckpointStore, changes: list[PathChange], force: bool = False) -> None:
        self._root, self._store = root, store
        self._stamps: dict[str, object] = {}
        self._listings: dict[Path, set[str]] = {}
        self.contents: dict[bytes, bytes] = {}  # the versions that the store does not have
        self.present: dict[str, State] = {}
        self.targets: dict[str, State | None] = {}  # None where later edits overlap
        self.moves: dict[str, PathChange] = {}
        self.conflicts: list[str] = []
        # Ignored files that changed again, as a server's database does, with their earlier states. They stop nothing.
        self.left: dict[str, State] = {}
        chains = _last_restorable(changes) if force else net(changes)
        for path, chain in chains.items():
            now = self._current_state(path)
            target = chain[0].before if force else self._revert(now, chain)
            self.present[path], self.targets[path] = now, target
            unsure, ignored = any(change.unsure for change in chain), any(change.ignored for change in chain)
            if target is None and all(change.unsure and change.ignored for change in chain):
                self.left[path] = chain[0].before
            elif target is None:
                self.conflicts.append(path)
            elif target != now:
                self.moves[path] = PathChange(path, now, target, unsure, ignored)
        self._drop_impossible()
        self.conflicts = sorted(map(well_formed, self.conflicts))

    @property
    def paths(self) -> list[str]:
        return names(list(self.moves.values()))

    def set_aside(self, folder: Path, paths: list[str]) -> None:
        """Copies the present versions to where the user can open them."""
        try:
            for path in paths:
                source, copy = self._root / path, folder / path.lstrip("/")
                if source.is_symlink() or source.is_file():
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(source, copy, follow_symlinks=False)
        except OSError as error:
            raise HarnessError(f"Nothing was restored, as no copy could be kept in {folder}: {error}.") from error

    def carry_out(self) -> None:
        parents_first = [self.moves[path] for path in sorted(self.moves)]
        children_first = parents_first[::-1]
        phases = [
            (self._make_folder_writable, parents_first),
            (self._remove, children_first),
            (self._write, parents_first),
            (self._restore_folder_mode, children_first),
        ]
        for action, moves in phases:
            for move in moves:
                try:
                    action(self._root / move.path, move)
                except OSError as error:
                    raise HarnessError(f"{move.path} could not be restored: {error.strerror}.") from error

    def _current_state(self, path: str) -> State:
        place = self._root / path
        self._stamps[path] = stamp_of(place)
        try:
            if not self._is_itself(place):
                return ABSENT
            state, data = read_state(place, place.lstat().st_mode)
        except (FileNotFoundError, NotADirectoryError):
            return ABSENT
        except OSError:
            return BEYOND
        if state.digest and not self._store.has(state.digest):
            self.contents[state.digest] = data
        return state

    def _is_itself(self, place: Path) -> bool:
        """False if the path leads through a link, or to a name in another case: that is another file."""
        if place == self._root or place == place.parent:
            return True
        folder = place.parent
        if folder not in self._listings:
            if self._is_itself(folder) and not folder.is_symlink():
                self._listings[folder] = {entry.name for entry in folder.iterdir()}
            else:
                self._listings[folder] = set()
        return place.name in self._listings[folder]

    def content(self, state: State) -> bytes:
        if state.digest in self.contents:
            return self.contents[state.digest]
        return self._store.get(state.digest)

    def _revert(self, now: State, chain: list[PathChange]) -> State | None:
        """The state without the chain's changes, or None for a conflict."""
        if now == chain[0].before:
            return now
        for _, before, after, *_ in reversed(chain):
            if now.is_file and before.is_file and after.is_file:
                digest = self._merged(now, before, after)
                if digest is None:
                    return None
                now = State(before.mode if now.mode == after.mode else now.mode, digest)
            elif _alike(now, after):
                now = before
            elif not _alike(now, before) and not (before.is_folder and after.is_folder):
                return None
        return now

    def _merged(self, now: State, before: State, after: State) -> bytes | None:
        if before.digest in (after.digest, now.digest):
            return now.digest
        if now.digest == after.digest:
            return before.digest
        data = merge(self.content(after), self.content(now), self.content(before))
        if data is None:
            return None
        digest = digest_of(data)
        self.contents[digest] = data
        return digest

    def _drop_impossible(self) -> None:
        """A folder stays while it holds what is not ours, and nothing is written through a link or a file."""
        for path in sorted(self.moves, reverse=True):
            _, now, target, *_ = self.moves[path]
            if now.is_folder and not target.is_folder and not self._will_be_empty(path):
                del self.moves[path]
                if target != ABSENT:
                    self.conflicts.append(path)
        for path in sorted(self.moves):
            if self.moves[path].after != ABSENT and not self._reachable(path):
                del self.moves[path]
                self.conflicts.append(path)

    def _will_be_empty(self, folder: str) -> bool:
        with suppress(OSError):
            inside = [f"{folder}/{entry.name}" for entry in (self._root / folder).iterdir() if not _is_bytecode(entry)]
            return all(path in self.moves and self.moves[path].after == ABSENT for path in inside)
        return False

    def _reachable(self, path: str) -> bool:
        """Whether each of the path's parents will be a real folder, or can be made one."""
        for parent in reversed(Path(path).parents):
            place, move = self._root / parent, self.moves.get(str(parent))
            if move:
                if not move.after.is_folder and move.after != ABSENT:
                    return False
                if not move.before.is_folder:
                    return True
            elif place.is_symlink() or (place.exists() and not place.is_dir()):
                return False
        return True

    def _make_folder_writable(self, place: Path, move: PathChange) -> None:
        if move.before.is_folder:
            place.chmod(stat.S_IMODE(move.before.mode) | stat.S_IRWXU)

    def _remove(self, place: Path, move: PathChange) -> None:
        if move.before.is_folder and not move.after.is_folder:
            if _is_bytecode(place / "__pycache__"):
                shutil.rmtree(place / "__pycache__")
            place.rmdir()
        elif move.before != ABSENT and not move.before.is_folder and not move.after.digest:
            self._check_not_saved(place, move)
            place.unlink()

    def _write(self, place: Path, move: PathChange) -> None:
        if move.after == ABSENT:
            return
        if move.after.is_folder:
            place.mkdir(parents=True, exist_ok=True)
            return
        place.parent.mkdir(parents=True, exist_ok=True)
        if self._was_edited_in_place(place, move):
            self._check_not_saved(place, move)
            place.write_bytes(self.content(move.after))
            return
        draft = place.with_name(f".harness-{uuid.uuid4().hex}")
        try:
            if move.after.is_file:
                draft.touch(0o600)
                draft.write_bytes(self.content(move.after))
                if move.before.is_file:
                    with suppress(OSError):
                        old = place.stat()
                        os.chown(draft, old.st_uid, old.st_gid)
                    with suppress(OSError):
                        shutil.copystat(place, draft)  # for its extended attributes
                    os.utime(draft)  # or a build would not see the change
                draft.chmod(stat.S_IMODE(move.after.mode))
            else:
                draft.symlink_to(os.fsdecode(self.content(move.after)))
            self._check_not_saved(place, move)
            draft.replace(place)
        finally:
            draft.unlink(missing_ok=True)

    def _was_edited_in_place(self, place: Path, move: PathChange) -> bool:
        """An edit reaches all of a file's hard links, so its undo must too. A command may have made the link."""
        if move.unsure or not move.before.is_file or move.before.mode != move.after.mode:
            return False
        return place.exists() and place.lstat().st_nlink > 1 and os.access(place, os.W_OK)

    def _restore_folder_mode(self, place: Path, move: PathChange) -> None:
        if move.after.is_folder:
            place.chmod(stat.S_IMODE(move.after.mode))

    def _check_not_saved(self, place: Path, move: PathChange) -> None:
        """Raises if the user saved the file while other files were being restored."""
        if place.is_symlink() or stamp_of(place) in (None, self._stamps[move.path]):
            return
        if read_state(place, stat.S_IFREG)[0].digest != move.before.digest:
            raise HarnessError(f"{move.path} was saved just now, so it was left as it is.")


def names(changes: list[PathChange]) -> list[str]:
    """The paths as a user would list them: a folder, with a slash, only if nothing in it is listed."""
    parents = {parent_of(change.path) for change in changes} - {ROOT}
    folders = {change.path for change in changes if _is_of_a_folder(change)}
    files = {change.path for change in changes} - folders
    return sorted([*map(well_formed, files), *(well_formed(folder) + "/" for folder in folders - parents)])


def _is_of_a_folder(change: PathChange) -> bool:
    """False if a file or a link took the folder's place, or had it before."""
    before, after = change.before, change.after
    return (before.is_folder or after.is_folder) and not before.digest and not after.digest


def _last_restorable(changes: list[PathChange]) -> dict[str, list[PathChange]]:
    """Like `net`, but it is enough that the earlier state has a copy."""
    return {change.path: [change] for change in changes if change.before.known}


def _alike(one: State, other: State) -> bool:
    """The same but for permissions."""
    return one.known and (stat.S_IFMT(one.mode), one.digest) == (stat.S_IFMT(other.mode), other.digest)


def _is_bytecode(path: Path) -> bool:
    return path.name == "__pycache__" and path.is_dir() and not path.is_symlink()
