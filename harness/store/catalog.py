"""A project's sessions. Each is a file of its own, so damage to one cannot reach another."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from harness.config import data_folder
from harness.errors import HarnessError
from harness.store import sqlite
from harness.store.session import Session, Summary


class InUse(HarnessError):
    pass


class Catalog:
    def __init__(self, root: Path) -> None:
        self.folder = data_folder(root) / "sessions"
        self.folder.mkdir(mode=0o700, exist_ok=True)

    def create(self) -> Session:
        path = self.folder / f"{time.strftime('%y%m%d-%H%M')}-{os.urandom(3).hex()}.db"
        path.touch(mode=0o600, exist_ok=False)
        return Session(path)

    def find(self, name: str | None = None) -> Session:
        """The session whose id is or contains `name`; the latest by default."""
        if name is None:
            listed = self.summaries()
            if not listed:
                raise HarnessError("this project has no sessions yet")
            name = listed[0].id
        paths = [path for path in self.folder.glob("*.db") if name and name in path.stem]
        if not paths:
            raise HarnessError(f"no session {name!r} in this project; `harness sessions` lists them")
        if len(paths) > 1:
            raise HarnessError(f"{name!r} matches {len(paths)} sessions; give more of the id")
        return Session(paths[0])

    def summaries(self) -> list[Summary]:
        """Newest first, without the sessions in which nothing has happened."""
        found = [_summary(path) for path in self.folder.glob("*.db")]
        return sorted(filter(None, found), key=lambda summary: summary.updated, reverse=True)

    @contextlib.contextmanager
    def claim(self, session: Session) -> Iterator[None]:
        """The right to write. The system releases it when its holder dies."""
        import filelock

        lock = filelock.FileLock(session.path.with_suffix(".lock"), mode=0o600, thread_local=False)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InUse(f"session {session.id} is open in another harness") from None
        try:
            yield
        finally:
            lock.release()

    async def rename(self, name: str, title: str) -> None:
        session = self.find(name)
        with self.claim(session):
            async with session:
                session.summary.title = title
                await session.commit()

    def delete(self, session: Session) -> None:
        with self.claim(session):
            for path in self.folder.glob(f"{session.id}.*"):
                path.unlink(missing_ok=True)


def _summary(path: Path) -> Summary | None:
    try:
        summary = _read_summary(path)
    except (sqlite3.Error, msgspec.DecodeError) as error:
        if not path.exists():  # another process has deleted it
            return None
        return Summary(path.stem, "(damaged)", path.stat().st_mtime, problem=str(error))
    if summary is None or not summary.title:
        return None
    return msgspec.structs.replace(summary, id=path.stem)


def _read_summary(path: Path) -> Summary | None:
    # With no write-ahead log the file is whole, and SQLite would spend most of its time making and removing one.
    has_log = path.with_suffix(".db-wal").exists()
    mode = "mode=rw" if has_log else "mode=ro&immutable=1"
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as database:
        if sqlite.stored_version(database) == 0:
            return None
        row = database.execute("SELECT data FROM summary").fetchone()
    if row is None:
        return None
    return msgspec.json.decode(row[0], type=Summary)
