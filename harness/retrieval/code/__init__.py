"""Finds the code that a task needs. `index.CodeIndex` is the way in; `symbols` also works without an index.

`building` writes `documents` into `storage`, and `searching` reads them from there.
"""
