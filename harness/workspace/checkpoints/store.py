"""The private database: content by hash, the project as last seen, and the steps that changed it."""

import fcntl
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from harness.errors import HarnessError
from harness.stamps import stamp_of
from harness.store import sqlite
from harness.workspace.checkpoints.states import PathChange, State

LOCK_WAIT_SECONDS = 60
LARGEST_COMPRESSED = 1 << 20  # larger files are mostly compressed already
FORMAT_1 = (
    "CREATE TABLE content (digest BLOB PRIMARY KEY, data BLOB NOT NULL)",
    "CREATE TABLE seen (path BLOB PRIMARY KEY, mode INTEGER, digest BLOB, stamp BLOB) WITHOUT ROWID",
    # A step's kind is edit, command or undo. `pid` is set while a command is open.
    """CREATE TABLE steps (
        id INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT, turn INTEGER, kind TEXT, command TEXT, pid INTEGER,
        undone_by INTEGER REFERENCES steps ON DELETE SET NULL)""",
    """CREATE TABLE changes (
        step INTEGER REFERENCES steps ON DELETE CASCADE, path BLOB,
        old_mode INTEGER, old BLOB, new_mode INTEGER, new BLOB, PRIMARY KEY (step, path)) WITHOUT ROWID""",
    "CREATE INDEX seen_by_digest ON seen (digest)",
    "CREATE INDEX steps_by_turn ON steps (session, turn)",
    "CREATE INDEX steps_by_undo ON steps (undone_by)",
    "CREATE INDEX open_steps ON steps (pid) WHERE pid IS NOT NULL",
    "CREATE INDEX changes_by_old ON changes (old)",
    "CREATE INDEX changes_by_new ON changes (new)",
)
FORMAT_2 = (
    "ALTER TABLE seen ADD COLUMN ignored INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE changes ADD COLUMN ignored INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE steps ADD COLUMN head TEXT",  # git's commit when the turn began to change files; NULL if unknown
)
MIGRATIONS = (FORMAT_1, FORMAT_2)  # released steps never change
VERSION = len(MIGRATIONS)


class CheckpointStore:
    """Threads and processes may share one. With no file, it is this process's own and ends with it."""

    def __init__(self, file: Path | None) -> None:
        self._file = file
        self._connection: sqlite3.Connection | None = None
        self._writing = threading.RLock()
        self._scanning = threading.Lock()
        self.openings = 0

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Held by whoever compares the disk with the store, or removes content from it."""
        with self._scanning, self._locked("scan"):
            yield

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._writing, self._explained():
            if self._connection is None:
                with self._locked("open"):  # SQLite does not wait for others when it changes the journal mode
                    self._connection = self._open()
            with sqlite.transaction(self._connection, write=True) as database:
                yield database

    def put(self, contents: dict[bytes, bytes]) -> None:
        with self.transaction() as database:
            for digest, data in contents.items():
                if not self.has(digest):
                    level = zlib.Z_BEST_SPEED if len(data) < LARGEST_COMPRESSED else zlib.Z_NO_COMPRESSION
                    database.execute("INSERT INTO content VALUES (?, ?)", [digest, zlib.compress(data, level)])

    def has(self, digest: bytes) -> bool:
        with self.transaction() as database:
            return bool(database.execute("SELECT 1 FROM content WHERE digest = ?", [digest]).fetchone())

    def get(self, digest: bytes) -> bytes:
        with self.transaction() as database:
            row = database.execute("SELECT data FROM content WHERE digest = ?", [digest]).fetchone()
        if row is not None:
            with suppress(zlib.error):
                return zlib.decompress(row[0])
        raise HarnessError(f"The earlier version of a file is damaged in {self._file}.")

    def release(self, digests: Iterable[bytes]) -> None:
        """Removes those of the contents that nothing refers to."""
        with self.transaction() as database:
            database.executemany(
                """DELETE FROM content WHERE digest = :it AND NOT EXISTS (SELECT 1 FROM seen WHERE digest = :it)
                AND NOT EXISTS (SELECT 1 FROM changes WHERE old = :it OR new = :it)""",
                ({"it": digest} for digest in digests if digest),
            )

    def size(self) -> int:
        """The bytes in use. The file shrinks to that at each commit."""
        query = """SELECT (page_count - freelist_count) * page_size
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        with self.transaction() as database:
            return int(database.execute(query).fetchone()[0])

    def log_size(self) -> int:
        stamp = stamp_of(f"{self._file}-wal")
        return stamp.size if stamp else 0

    def compact(self) -> None:
        """Leaves no removed content behind in the write-ahead log."""
        with self._writing, self._explained():
            if self._connection:
                self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def add_step(self, session: str, turn: int, kind: str, head: str | None = None) -> int:
        pid = os.getpid() if kind == "command" else None
        statement = "INSERT INTO steps (session, turn, kind, pid, head) VALUES (?, ?, ?, ?, ?)"
        with self.transaction() as database:
            return database.execute(statement, [session, turn, kind, pid, head]).lastrowid or 0

    def open_steps(self) -> dict[int, tuple[str, int]]:
        """The commands that are running, each with its session and process."""
        with self.transaction() as database:
            rows = database.execute("SELECT id, session, pid FROM steps WHERE pid IS NOT NULL")
            return {step: (session, pid) for step, session, pid in rows}

    def drop_steps(self, steps: list[int]) -> None:
        with self.transaction() as database:
            changes = self.changes(steps)
            database.executemany("DELETE FROM steps WHERE id = ?", zip(steps))
            self.release({state.digest for change in changes for state in (change.before, change.after)})

    def record(self, step: int, changes: Iterable[PathChange]) -> None:
        """A path that the step has changed already keeps its first state."""
        with self.transaction() as database:
            database.executemany(
                """INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)
                ON CONFLICT (step, path) DO UPDATE
                SET new_mode = excluded.new_mode, new = excluded.new, ignored = ignored OR excluded.ignored""",
                ((step, os.fsencode(path), *before, *after, ignored) for path, before, after, _, ignored in changes),
            )

    def changes(self, steps: Iterable[int]) -> list[PathChange]:
        query = """SELECT path, old_mode, old, new_mode, new, kind = 'command', ignored
            FROM changes JOIN steps ON id = step WHERE step = ? ORDER BY path"""
        with self.transaction() as database:
            return [
                PathChange(os.fsdecode(path), State(old_mode, old), State(new_mode, new), bool(unsure), bool(ignored))
                for step in sorted(steps)
                for path, old_mode, old, new_mode, new, unsure, ignored in database.execute(query, [step])
            ]

    def _open(self) -> sqlite3.Connection:
        if self._file and not self._file.exists():
            self._file.touch(0o600)
        database = sqlite.connect(self._file or "", LOCK_WAIT_SECONDS)
        database.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
        database.execute("PRAGMA auto_vacuum = FULL")
        with sqlite.transaction(database, write=True):
            version = sqlite.stored_version(database)
            sqlite.refuse_newer(version, VERSION, str(self._file))
            for number, statements in enumerate(MIGRATIONS[version:], version + 1):
                for statement in (*statements, f"PRAGMA user_version = {number}"):
                    database.execute(statement)
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 4000000")
        self.openings += 1
        return database

    @contextmanager
    def _locked(self, name: str) -> Iterator[None]:
        with ExitStack() as stack:
            if self._file:
                with self._explained():
                    lock_file = stack.enter_context(self._file.with_name(f"{name}.lock").open("a"))
                    fcntl.flock(lock_file, fcntl.LOCK_EX)
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if self._file is None or not sqlite.is_corrupt(error):
                place = self._file or "a temporary file"
                raise HarnessError(f"Checkpoints cannot be kept in {place}: {error}.") from error
            self._connection = None
            aside = self._file.with_name(f"damaged-{time.time_ns()}.db")
            sqlite.move(self._file, aside)
            raise HarnessError(
                f"The checkpoints were damaged, so earlier changes cannot be undone. They are now in {aside}; "
                "try again to start new ones."
            ) from error
