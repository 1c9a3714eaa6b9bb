"""A versioned SQLite file that many threads and processes share."""

import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from harness.errors import HarnessError
from harness.store import sqlite

INSTRUCTIONS_BETWEEN_CHECKS = 2000  # of a deadline, in SQLite's virtual machine
NO_FTS5 = "this Python's SQLite was built without FTS5, which knowledge search needs; use a Python that has it"


class KnowledgeFile:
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
                with sqlite.transaction(connection, write):
                    yield connection
            except BaseException:
                connection.close()
                raise
            self._idle.append((inode, connection))
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def check(self) -> None:
        with self.open() as connection:
            sqlite.check_integrity(connection)

    def set_aside(self, ending: str) -> None:
        self.close()
        sqlite.move(self.path, Path(f"{self.path}.{ending}"))

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()

    def _take(self) -> tuple[int, sqlite3.Connection]:
        """An idle connection or a new one, with the inode of the file that it has open."""
        with suppress(IndexError, FileNotFoundError):
            inode, connection = self._idle.pop()
            if inode == self.path.stat().st_ino:  # or else another process has replaced the file
                return inode, connection
        connection = sqlite.connect(self.path)
        try:
            if self._version(connection) < len(self._migrations):
                self._migrate(connection)
            connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32000")
        except BaseException:
            connection.close()
            raise
        return self.path.stat().st_ino, connection

    def _version(self, connection: sqlite3.Connection) -> int:
        version = sqlite.stored_version(connection)
        sqlite.refuse_newer(version, len(self._migrations), str(self.path))
        return version

    def _migrate(self, connection: sqlite3.Connection) -> None:
        from filelock import FileLock

        with FileLock(f"{self.path}.lock"):
            connection.execute("PRAGMA journal_mode = WAL")
            for script in sqlite.migration_scripts(self._migrations, self._version(connection)):
                connection.executescript(script)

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
    connection.set_progress_handler(lambda: time.monotonic() > end, INSTRUCTIONS_BETWEEN_CHECKS)
    try:
        yield
    finally:
        connection.set_progress_handler(None, 0)


def has_fts5() -> bool:
    with closing(sqlite3.connect(":memory:")) as connection:
        return bool(connection.execute("SELECT sqlite_compileoption_used('ENABLE_FTS5')").fetchone()[0])
