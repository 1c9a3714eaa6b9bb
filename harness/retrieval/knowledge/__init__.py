"""Project knowledge in SQLite FTS5. `base.Knowledge` is the way in."""
