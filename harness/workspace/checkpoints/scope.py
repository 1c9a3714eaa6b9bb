"""Which paths a tree keeps copies of."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Final, Literal, Protocol

import platformdirs

from harness.config.folders import APP, config_folder
from harness.records.text import well_formed
from harness.workspace.checkpoints import git
from harness.workspace.checkpoints.build_output import is_build_file, is_build_folder
from harness.workspace.files.listing import TOOL_CACHES, not_ignored

UNWATCHED = TOOL_CACHES | {".git", ".hg", ".svn", ".jj", ".DS_Store"}
IF_SMALL: Final = "if small"
# True to keep a copy, False only to notice changes, or IF_SMALL for an ignored path that is worth a copy.
Verdict = bool | Literal["if small"]


def holds_home(root: Path) -> bool:
    """Such a folder is no project: it holds keys, mail and all the user's other work."""
    return root == root.parent or Path.home().resolve().is_relative_to(root)


def own_folders() -> list[Path]:
    """Where harness keeps its settings and data for all projects. They may lie inside a project, such as a home."""
    folders = config_folder(), platformdirs.user_data_path(APP), platformdirs.user_cache_path(APP)
    return [folder.resolve() for folder in folders]


class Scope(Protocol):
    def refresh(self) -> None:
        """Called before all paths are judged anew."""

    def judge(self, paths: list[str]) -> Mapping[str, Verdict]:
        """A path with no entry is passed over. Folders end with a slash."""


class ProjectScope:
    """What git tracks, what is not ignored, and what is ignored but no build output. In a home, only the first."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._holds_home = holds_home(root)
        self._tracked: set[str] = set()

    def refresh(self) -> None:
        self._tracked = set()
        for path in git.tracked_files(self._root):
            while path and path not in self._tracked:
                self._tracked.add(path)
                path = path.rpartition("/")[0]

    def judge(self, paths: list[str]) -> dict[str, Verdict]:
        verdicts: dict[str, Verdict] = {path: True for path in paths if path.rstrip("/") in self._tracked}
        others = [path for path in paths if path not in verdicts and PurePosixPath(path).name not in UNWATCHED]
        if self._holds_home or not others:
            return verdicts | dict.fromkeys(others, False)
        admitted = not_ignored(self._root, map(well_formed, others))
        ignored = [path for path in others if well_formed(path) not in admitted]
        build_folders = self._build_folders(ignored)
        verdicts |= dict.fromkeys(others, True)
        for path in ignored:
            if is_build_file(path.rpartition("/")[2]) or not build_folders.isdisjoint(_folders_of(path)):
                verdicts[path] = False
            else:
                verdicts[path] = IF_SMALL
        return verdicts

    def _build_folders(self, paths: list[str]) -> set[str]:
        """Those at or above the paths. A `build/` or `bin/` that is not ignored holds source."""
        folders = {folder for path in paths for folder in _folders_of(path)}
        likely = {folder for folder in folders if is_build_folder(self._root / folder)}
        if not likely:
            return likely
        return likely - not_ignored(self._root, likely)


def _folders_of(path: str) -> list[str]:
    """Each with its slash, the path itself too if it is a folder."""
    return [path[: at + 1] for at, letter in enumerate(path) if letter == "/"]
