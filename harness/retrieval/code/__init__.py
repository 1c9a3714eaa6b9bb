"""Finds the code that a task needs. `index.CodeIndex` is the way in; `symbols` also works without an index."""
