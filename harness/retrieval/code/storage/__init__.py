"""The index in SQLite, and its copy in memory."""
