"""The format of a session file. Step N takes a file from version N to N + 1; released steps never change."""

import sqlite3

from harness.errors import HarnessError

MIGRATIONS = (
    """
    CREATE TABLE events (number INTEGER PRIMARY KEY, kind TEXT NOT NULL, data BLOB NOT NULL);
    CREATE TABLE content (key TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE summary (id INTEGER PRIMARY KEY CHECK (id = 1), data BLOB NOT NULL);
    CREATE TRIGGER no_rewriting BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'the log only grows'); END;
    CREATE TRIGGER no_forgetting BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'the log only grows'); END;
    """,
    "",  # format 2 has the same tables, and events with values that a reader of format 1 does not know
)
VERSION = len(MIGRATIONS)


def check_version(version: int, what: str) -> None:
    if version > VERSION:
        raise HarnessError(f"{what} has format {version}, and this release reads up to {VERSION}: upgrade harness")


def migrate(database: sqlite3.Connection, what: str) -> None:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    check_version(version, what)
    for number, step in enumerate(MIGRATIONS[version:], version + 1):
        database.executescript(f"BEGIN; {step} PRAGMA user_version = {number}; COMMIT;")
