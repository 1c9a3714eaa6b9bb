import sqlite3
from pathlib import Path

MIGRATIONS = Path(__file__).parent.parent / "migrations"


def connect(path=":memory:"):
    """Opens the database, and applies the migrations that it lacks."""
    database = sqlite3.connect(path)
    database.row_factory = sqlite3.Row
    (applied,) = database.execute("PRAGMA user_version").fetchone()
    for number, script in enumerate(sorted(MIGRATIONS.glob("*.sql"))[applied:], applied + 1):
        database.executescript(f"{script.read_text()} PRAGMA user_version = {number};")
    return database
