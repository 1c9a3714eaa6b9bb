"""What the SQLite files have in common: sessions, checkpoints, knowledge and the code index."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness.errors import HarnessError

FILE_SUFFIXES = ("", "-wal", "-shm")  # a database in WAL mode is up to three files
PRIMARY_CODE_MASK = 0xFF  # the higher bits of an error code only refine it


def connect(path: Path | str, wait_seconds: float = 30) -> sqlite3.Connection:
    """A connection for use with `transaction`. Any thread may use it, one at a time."""
    return sqlite3.connect(path, timeout=wait_seconds, isolation_level=None, check_same_thread=False)


@contextmanager
def transaction(connection: sqlite3.Connection, write: bool = False) -> Iterator[sqlite3.Connection]:
    """Commits at the end, or rolls back on an exception. Inside another transaction, it is part of that one."""
    if connection.in_transaction:
        yield connection
        return
    with connection:
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield connection


def stored_version(connection: sqlite3.Connection) -> int:
    """The file's format version, which is 0 for a new file."""
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def refuse_newer(version: int, newest_known: int, what: str) -> None:
    if version > newest_known:
        raise HarnessError(f"{what} has format {version}, and this release reads up to {newest_known}: upgrade harness")


def migration_scripts(migrations: Sequence[str], version: int) -> Iterator[str]:
    """The steps that a file of `version` still needs, each as a transaction that also raises the version."""
    for number, step in enumerate(migrations[version:], version + 1):
        yield f"BEGIN IMMEDIATE; {step} PRAGMA user_version = {number}; COMMIT;"


def check_integrity(connection: sqlite3.Connection) -> None:
    """Reads the whole file, and raises `sqlite3.DatabaseError` at the first fault."""
    (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise sqlite3.DatabaseError(" ".join(verdict.split()))


def error_code(error: Exception) -> int:
    """SQLite's primary result code, or its generic one for an error that has none."""
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & PRIMARY_CODE_MASK


def is_corrupt(error: Exception) -> bool:
    return error_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def move(path: Path, target: Path) -> None:
    """Renames a database together with its write-ahead log."""
    for suffix in FILE_SUFFIXES:
        file = Path(f"{path}{suffix}")
        if file.exists():
            file.replace(f"{target}{suffix}")


def delete(path: Path) -> None:
    """Removes a database together with its write-ahead log."""
    for suffix in FILE_SUFFIXES:
        Path(f"{path}{suffix}").unlink(missing_ok=True)
