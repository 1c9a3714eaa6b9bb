"""What checkpoints ask of git. They only read, and a folder with no repository gives empty answers."""

import hashlib
import subprocess
from contextlib import suppress
from os import fsdecode
from pathlib import Path

from harness.errors import HarnessError
from harness.records.text import well_formed
from harness.workspace.files.reading import read_bytes

GIT_SECONDS = 10


def tracked_files(root: Path) -> list[str]:
    return _ask(root, "ls-files", "-z").split("\0")


def head(root: Path) -> str:
    """The current commit, or nothing if there is none."""
    return _ask(root, "rev-parse", "--quiet", "--verify", "HEAD").strip()


def committed_since(root: Path, commit: str | None, paths: list[str]) -> list[str]:
    """Those of the paths that commits have changed. If `commit` is not known, those that are as in the latest."""
    if not paths or commit == head(root):
        return []
    now = _blobs(root, "HEAD")
    if commit is None:
        return [path for path in paths if path in now and now[path] == _blob_id(root / path)]
    then = _blobs(root, commit) if commit else {}
    return [path for path in paths if now.get(path) != then.get(path)]


def _blobs(root: Path, commit: str) -> dict[str, str]:
    blobs = {}
    for entry in filter(None, _ask(root, "ls-tree", "-r", "-z", commit).split("\0")):
        details, _, path = entry.partition("\t")
        blobs[well_formed(path)] = details.split()[-1]
    return blobs


def _blob_id(file: Path) -> str:
    try:
        data = read_bytes(file)
    except HarnessError:
        return ""
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def _ask(root: Path, *words: str) -> str:
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return ""
    # core.fsmonitor is the one setting by which a repository could make these commands run a program.
    command = ["git", "-c", "core.fsmonitor=", *words]
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=GIT_SECONDS)
        return fsdecode(done.stdout)
    return ""
