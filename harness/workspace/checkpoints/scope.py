"""Which paths a tree keeps copies of."""

import subprocess
from contextlib import suppress
from os import fsdecode
from pathlib import Path, PurePosixPath
from typing import Protocol

import platformdirs

from harness.config.folders import APP, config_folder
from harness.records.text import well_formed
from harness.workspace.files.listing import TOOL_CACHES, not_ignored

UNWATCHED = TOOL_CACHES | {".git", ".hg", ".svn", ".jj", ".DS_Store"}
GIT_SECONDS = 10


def own_folders() -> list[Path]:
    """Where harness keeps its settings and data for all projects. They may lie inside a project, such as a home."""
    folders = config_folder(), platformdirs.user_data_path(APP), platformdirs.user_cache_path(APP)
    return [folder.resolve() for folder in folders]


class Scope(Protocol):
    def refresh(self) -> None:
        """Called before all paths are judged anew."""

    def judge(self, paths: list[str]) -> dict[str, bool]:
        """True to keep a copy, False only to notice changes, or no entry to pass over. Folders end with a slash."""


class ProjectScope:
    """What is not ignored, and what git tracks although it is."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._tracked: set[str] = set()

    def refresh(self) -> None:
        self._tracked = set()
        if not any((folder / ".git").exists() for folder in (self._root, *self._root.parents)):
            return
        # core.fsmonitor is the one setting by which a repository could make this command run a program.
        command = ["git", "-c", "core.fsmonitor=", "ls-files", "-z"]
        with suppress(OSError, subprocess.SubprocessError):
            listed = subprocess.run(
                command, cwd=self._root, stdin=subprocess.DEVNULL, capture_output=True, timeout=GIT_SECONDS
            )
            for path in fsdecode(listed.stdout).split("\0"):
                while path and path not in self._tracked:
                    self._tracked.add(path)
                    path = path.rpartition("/")[0]

    def judge(self, paths: list[str]) -> dict[str, bool]:
        tracked = {path for path in paths if path.rstrip("/") in self._tracked}
        others = [path for path in paths if path not in tracked and PurePosixPath(path).name not in UNWATCHED]
        admitted = not_ignored(self._root, map(well_formed, others)) if others else set()
        return dict.fromkeys(tracked, True) | {path: well_formed(path) in admitted for path in others}
