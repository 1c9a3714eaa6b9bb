"""The record, in a data folder, of the project folder that it belongs to."""

import json
import os
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from harness.config.identity import MOST_TIMES, Identity, birth_time, has_names, has_times, identity_of, times_of

FILE = "project.json"
FORMAT = 1
TOP = "."  # the project folder itself, in checkpoints


class Owner(NamedTuple):
    path: str  # empty if it is not known
    identity: Identity
    times: dict[str, int]
    original: Identity | None = None  # the folder that this one was copied from, which seemed to be gone

    def is_at(self, place: Path) -> bool:
        """Whether that is the very folder."""
        identity = identity_of(place)
        if identity is None or identity.inode != self.identity.inode:
            return False
        if self.identity.birth:
            return identity == self.identity
        had_the_inode_then = 0 < birth_time(place) <= self.times.get(TOP, 0)
        return has_times(place, self.times) or (had_the_inode_then and self.resembles(place))

    def resembles(self, place: Path) -> bool:
        return has_names(place, self.times.keys() - {TOP})

    def is_elsewhere(self, root: Path) -> bool:
        """Whether it is still in its place, or under another name beside that place or beside `root`."""
        parents = {root.parent}
        if self.path:
            if self._is_apart_at(Path(self.path), root):
                return True
            parents.add(Path(self.path).parent)
        for parent in parents:
            with suppress(OSError), os.scandir(parent) as entries:
                places = [Path(entry.path) for entry in entries if entry.inode() == self.identity.inode]
                if any(self._is_apart_at(place, root) for place in places):
                    return True
        return False

    def _is_apart_at(self, place: Path, root: Path) -> bool:
        """An old name can still lead to `root`: by a link, or on a disk that ignores case."""
        return self.is_at(place) and not (_folded(place) == _folded(root) and place.samefile(root))


def _folded(place: Path) -> str:
    return str(place.resolve()).casefold()


def read_owner(folder: Path) -> Owner | None:
    try:
        record = json.loads((folder / FILE).read_bytes())
        owner = Owner(record["path"], Identity(*record["identity"]), dict(record["times"]))
        if record["original"]:
            return owner._replace(original=Identity(*record["original"]))
        return owner
    except (OSError, ValueError, KeyError, TypeError):
        return None


def write_owner(folder: Path, root: Path, original: Identity | None = None) -> None:
    identity = identity_of(root)
    if identity is None:
        return
    owner = Owner(str(root), identity, times_of(root), original)
    if owner != read_owner(folder):
        draft = folder / f"{FILE}.{os.getpid()}"
        try:
            draft.write_text(json.dumps({"format": FORMAT, **owner._asdict()}), encoding="utf-8")
            draft.replace(folder / FILE)
        finally:
            draft.unlink(missing_ok=True)


def owner_by_checkpoints(folder: Path) -> Owner | None:
    """Releases up to 0.1.1 kept no record, but their checkpoints hold the project's inode and times."""
    import sqlite3

    file = folder / "checkpoints/checkpoints.db"
    query = "SELECT path, stamp FROM seen WHERE NOT instr(path, :slash) ORDER BY path != :top LIMIT :most"
    values = {"slash": b"/", "top": TOP.encode(), "most": MOST_TIMES}
    with (
        suppress(sqlite3.Error, ValueError, KeyError),
        closing(sqlite3.connect(f"{file.as_uri()}?mode=rw", uri=True)) as database,
    ):
        stamps = {os.fsdecode(path): json.loads(stamp) for path, stamp in database.execute(query, values)}
        _, inode, *_ = stamps[TOP]
        return Owner("", Identity(inode, ""), {name: time for name, (_, _, _, time, _) in stamps.items()})
    return None
