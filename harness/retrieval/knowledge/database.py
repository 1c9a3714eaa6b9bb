"""A versioned SQLite file that many threads and processes share."""

import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from harness.errors import HarnessError

NO_FTS5 = "this Python's SQLite was built without FTS5, which knowledge search needs; use a Python that has it"


class Database:
    """Step N of `migrations` takes the file from version N to N + 1. Released steps never change."""

    def __init__(self, path: Path, migrations: tuple[str, ...]) -> None:
        self.path = path
        self._migrations = migrations
        self._idle: list[tuple[int, sqlite3.Connection]] = []

    @contextmanager
    def open(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction, on a connection that no other thread holds. Readers never wait for a writer."""
        try:
            inode, connection = self._take()
            try:
                connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                with connection:
                    yield connection
            except BaseException:
                connection.close()
                raise
            self._idle.append((inode, connection))
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def check(self) -> None:
        with self.open() as connection:
            if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(" ".join(verdict.split()))

    def set_aside(self, ending: str) -> None:
        self.close()
        for part in ("", "-wal", "-shm"):
            if (file := Path(f"{self.path}{part}")).exists():
                file.replace(f"{self.path}.{ending}{part}")

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()

    def _take(self) -> tuple[int, sqlite3.Connection]:
        with suppress(IndexError, FileNotFoundError):
            inode, connection = self._idle.pop()
            if inode == self.path.stat().st_ino:  # or else another process has replaced the file
                return inode, connection
        connection = sqlite3.connect(self.path, timeout=30, isolation_level=None, check_same_thread=False)
        try:
            if self._version(connection) < len(self._migrations):
                self._migrate(connection)
            connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32000")
        except BaseException:
            connection.close()
            raise
        return self.path.stat().st_ino, connection

    def _version(self, connection: sqlite3.Connection) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > (known := len(self._migrations)):
            raise HarnessError(
                f"{self.path} has format {version}, and this release reads up to {known}: upgrade harness"
            )
        return version

    def _migrate(self, connection: sqlite3.Connection) -> None:
        from filelock import FileLock

        with FileLock(f"{self.path}.lock"):
            connection.execute("PRAGMA journal_mode = WAL")
            version = self._version(connection)
            for number, step in enumerate(self._migrations[version:], version + 1):
                connection.executescript(f"BEGIN IMMEDIATE; {step} PRAGMA user_version = {number}; COMMIT;")

    def _explained(self, error: sqlite3.Error) -> HarnessError:
        if "no such module" in str(error):
            return HarnessError(NO_FTS5)
        if "interrupted" in str(error):
            return HarnessError("the knowledge search timed out; `knowledge.timeout_seconds` sets the limit")
        if isinstance(error, sqlite3.OperationalError) and not re.search("no such|vtable|fts5", str(error)):
            return HarnessError(f"the knowledge store {self.path} cannot be used: {error}")
        return Damaged(f"the knowledge store is damaged ({error}); `harness kb rebuild` reads its sources again")


class Damaged(HarnessError):
    pass


@contextmanager
def deadline(connection: sqlite3.Connection, seconds: float) -> Iterator[None]:
    end = time.monotonic() + seconds
    connection.set_progress_handler(lambda: time.monotonic() > end, 2000)
    try:
        yield
    finally:
        connection.set_progress_handler(None, 0)


def has_fts5() -> bool:
    with closing(sqlite3.connect(":memory:")) as connection:
        return bool(connection.execute("SELECT sqlite_compileoption_used('ENABLE_FTS5')").fetchone()[0])
