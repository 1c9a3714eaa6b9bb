"""What the user told a collection: its origins, options, queries and marks.

It is a file apart from the passages, so that logging never waits for indexing and a rebuild loses none of it.
"""

import sqlite3
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from harness.config.settings import Weights
from harness.retrieval.knowledge.database import KnowledgeFile
from harness.retrieval.knowledge.passages import Origin

LOGGED_QUERIES = 10_000
MIGRATIONS = (
    """
    CREATE TABLE setup (id INTEGER PRIMARY KEY CHECK (id = 1), json TEXT NOT NULL);
    INSERT INTO setup VALUES (1, '{}');
    CREATE TABLE queries (id INTEGER PRIMARY KEY, time REAL, text TEXT, shown TEXT, problem TEXT);
    CREATE TABLE marks (query TEXT, digest TEXT, useful INTEGER, PRIMARY KEY (query, digest));
    """,
)


class Setup(msgspec.Struct, frozen=True):
    origins: tuple[Origin, ...] = ()
    weights: Weights | None = None  # None: those in the settings
    pattern: str = ""  # what an answer must match
    last_id: int = 0
    root: str = ""  # where the project was when the origins were written


class Ledger(KnowledgeFile):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder / "ledger.db", MIGRATIONS)

    def setup(self) -> Setup:
        with self.open() as connection:
            try:
                return msgspec.json.decode(connection.execute("SELECT json FROM setup").fetchone()[0], type=Setup)
            except (msgspec.DecodeError, TypeError) as error:
                raise sqlite3.DatabaseError(error) from None

    def check(self) -> None:
        super().check()
        self.setup()

    def change(self, **values: Any) -> None:
        with self.open(write=True) as connection:
            setup = msgspec.structs.replace(self.setup(), **values)
            connection.execute("UPDATE setup SET json = ?", (msgspec.json.encode(setup).decode(),))

    def log(self, query: str, shown: Iterable[str], problem: str = "") -> None:
        row = (time.time(), query, f" {' '.join(shown)} ", problem)
        with self.open(write=True) as connection:
            number = connection.execute("INSERT INTO queries VALUES (NULL, ?, ?, ?, ?)", row).lastrowid or 0
            connection.execute("DELETE FROM queries WHERE id <= ?", (number - LOGGED_QUERIES,))

    def latest(self, count: int) -> list[tuple[float, str, str, str]]:
        """Time, text, the ids shown and the problem, newest first."""
        with self.open() as connection:
            sql = "SELECT time, text, trim(shown), problem FROM queries ORDER BY id DESC LIMIT ?"
            return connection.execute(sql, (count,)).fetchall()

    def mark(self, id: str, digest: str, useful: bool) -> bool:
        """Marks a passage for the latest query that found it, if one did."""
        with self.open(write=True) as connection:
            sql = "REPLACE INTO marks SELECT text, ?, ? FROM queries WHERE instr(shown, ?) ORDER BY id DESC LIMIT 1"
            return connection.execute(sql, (digest, useful, f" {id} ")).rowcount > 0

    def marks(self) -> list[tuple[str, str, int]]:
        with self.open() as connection:
            return connection.execute("SELECT query, digest, useful FROM marks").fetchall()
