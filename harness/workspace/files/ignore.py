"""Ignore files, read as git reads them. Git itself is never run: a cloned repository's config can name commands."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

IGNORE_FILES = (".gitignore", ".ignore")  # the later one wins
LARGEST = 1 << 20


class _Pattern(NamedTuple):
    regex: re.Pattern[str]
    ignores: bool
    by_name: bool  # it has no inner slash, so it applies at any depth


class Patterns:
    """The patterns of one ignore file."""

    def __init__(self, text: str) -> None:
        self._patterns: list[_Pattern] = []
        for line in text.splitlines():
            with suppress(ValueError, re.error):  # git skips a malformed pattern
                for parsed in GitIgnoreSpec.from_lines([line + "/*" if line.endswith("/**") else line]).patterns:
                    if parsed.regex is not None and parsed.include is not None:
                        # Only the entry itself may match: its folders have had their own verdicts.
                        regex = re.compile(str(parsed.regex.pattern).replace("(?P<ps_d>/)", "/$"))
                        self._patterns.append(_Pattern(regex, parsed.include, "/" not in line.rstrip("/ ")))
        self._any_name, self._any_path = (
            re.compile("|".join(p.regex.pattern for p in self._patterns if p.by_name == by_name) or "(?!)")
            for by_name in (True, False)
        )

    def verdict(self, path: str, name: str) -> bool | None:
        """Whether the entry is ignored, or None if no pattern speaks of it. A folder ends with a slash."""
        if self._any_name.search(name) or self._any_path.search(path):
            for pattern in reversed(self._patterns):
                if pattern.regex.search(name if pattern.by_name else path):
                    return pattern.ignores
        return None


Rules = tuple[tuple[int, Patterns], ...]  # each with the length of its folder's absolute path, the strongest first


def is_ignored(rules: Rules, folder: str, name: str) -> bool:
    """`folder` is absolute and ends with a slash; so does `name`, if it is a folder."""
    for start, patterns in rules:
        if (verdict := patterns.verdict(folder[start:] + name, name)) is not None:
            return verdict
    return False


def rules_within(folder: str, outer: Rules, names: tuple[str, ...] = IGNORE_FILES) -> Rules:
    for name in names:
        path = Path(folder, name)
        with suppress(OSError):
            if path.is_file() and path.stat().st_size <= LARGEST:
                outer = ((len(folder), _parse(path.read_bytes())), *outer)
    return outer


def rules_around(root: Path) -> Rules:
    """What applies from outside the folder: the user's excludes, its repository's, and those of the folders between."""
    top = next((folder for folder in (root, *root.parents) if os.path.lexists(folder / ".git")), None)
    if top is None:
        return ()
    personal = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
    folder = slashed(top)
    rules = rules_within(folder, (), (str(personal), ".git/info/exclude"))
    for name in root.relative_to(top).parts:
        rules = rules_within(folder, rules)
        if is_ignored(rules, folder, name + "/"):
            return ()  # the project is no part of that repository
        folder += name + "/"
    return rules


def slashed(folder: Path) -> str:
    return folder.as_posix().rstrip("/") + "/"


@lru_cache(maxsize=1024)
def _parse(data: bytes) -> Patterns:
    return Patterns(data.decode("utf-8-sig", "replace"))
