"""The format of a session file. Step N takes a file from version N to N + 1; released steps never change."""

import aiosqlite

from harness.store import sqlite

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
    sqlite.refuse_newer(version, VERSION, what)


async def migrate(database: aiosqlite.Connection, what: str) -> None:
    [(version,)] = await database.execute_fetchall("PRAGMA user_version")
    check_version(version, what)
    for script in sqlite.migration_scripts(MIGRATIONS, version):
        await database.executescript(script)
