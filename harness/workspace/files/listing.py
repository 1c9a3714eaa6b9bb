"""Which files belong to a project."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from harness.workspace.files.ignore import IGNORE_FILES, Rules, is_ignored, rules_around, rules_within, slashed

TOOL_CACHES = frozenset({"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis"})
NEVER_LISTED = TOOL_CACHES | {".git", ".hg", ".svn", ".jj", "node_modules", ".tox", ".nox"}
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


class Folder(NamedTuple):
    path: str  # relative, with a final slash; "" for the root
    files: list[str]  # relative to the root
    skipped: list[str]  # the names of subfolders that are left out


def project_files(root: Path) -> list[str]:
    """Sorted relative POSIX paths of the regular files that are not ignored. A link must stay in the project."""
    return sorted(path for folder in walk(root) for path in folder.files)


def walk(root: Path) -> Iterator[Folder]:
    """The project's folders, each before its subfolders."""
    root = root.resolve()
    base = slashed(root)
    waiting = [("", rules_around(root))]
    while waiting:
        path, rules = waiting.pop()
        try:
            with os.scandir(base + path) as scan:
                entries = [entry for entry in scan if _is_text(entry.name)]
        except OSError:
            continue
        if any(entry.name in IGNORE_FILES for entry in entries):
            rules = rules_within(base + path, rules)
        folder = Folder(path, [], [])
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if _skips_folder(rules, base + path, entry.name):
                    folder.skipped.append(entry.name)
                else:
                    waiting.append((f"{path}{entry.name}/", rules))
            elif not _skips_file(rules, base + path, entry.name) and (
                entry.is_file(follow_symlinks=False) or _is_file_inside(root, Path(entry.path))
            ):
                folder.files.append(path + entry.name)
        yield folder


def not_ignored(root: Path, paths: Iterable[str]) -> set[str]:
    """Those of the relative paths that the project's rules let in, whether or not they exist. It walks nothing."""
    root = root.resolve()
    base = slashed(root)
    known: dict[str, Rules | None] = {"": rules_within(base, rules_around(root))}  # None for a folder that is left out

    def rules_of(parts: list[str]) -> Rules | None:
        path = ""
        for name in parts:
            parent, path = path, f"{path}{name}/"
            if path not in known:
                known[path] = _subfolder_rules(known[parent], base + parent, name)
        return known[path]

    def admitted(path: str) -> bool:
        *parts, name = path.split("/")
        rules = rules_of(parts)
        return rules is not None and not _skips_file(rules, base + path.removesuffix(name), name)

    return {path for path in paths if _is_text(path) and admitted(path)}


def _subfolder_rules(rules: Rules | None, parent: str, name: str) -> Rules | None:
    """The rules inside a subfolder, given its parent's. None if it is left out."""
    if rules is None or name in ("", ".", ".."):
        return None
    if _skips_folder(rules, parent, name) or Path(parent, name).is_symlink():
        return None
    return rules_within(f"{parent}{name}/", rules)


def _skips_folder(rules: Rules, parent: str, name: str) -> bool:
    return (
        name in NEVER_LISTED
        or is_ignored(rules, parent, name + "/")
        or any(os.path.lexists(f"{parent}{name}/{mark}") for mark in ENVIRONMENT_MARKS)
    )


def _skips_file(rules: Rules, parent: str, name: str) -> bool:
    return name in NEVER_LISTED or is_ignored(rules, parent, name)


def _is_file_inside(root: Path, link: Path) -> bool:
    try:
        return link.is_file() and link.resolve().is_relative_to(root)
    except OSError:
        return False


def _is_text(name: str) -> bool:
    """False for a name whose bytes are not UTF-8: it could be neither stored nor sent to a model."""
    return name.isascii() or not any("\ud800" <= letter <= "\udfff" for letter in name)
