"""Finds the rule files that apply: the user's, the project's, and those of a folder once it is touched."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.config import config_folder

NAMES = ("AGENTS.md", "CLAUDE.md")


def standing_rules(root: Path) -> Iterator[Path]:
    """The user's, then each from the top of the repository down to `root`."""
    lineage = [root, *root.parents]
    top = next((depth for depth, folder in enumerate(lineage) if (folder / ".git").exists()), 0)
    yield from filter(None, map(_rule_file, [config_folder(), *lineage[top::-1]]))


def nested_rules(root: Path, paths: Iterable[Path]) -> Iterator[Path]:
    """Those below `root` that govern any of `paths`, outermost first."""
    depth = len(root.parts)
    inside = (path.parts[depth:] for path in paths if path.parts[:depth] == root.parts and ".." not in path.parts)
    folders = dict.fromkeys(parts[:end] for parts in inside for end in range(1, len(parts) + 1))
    yield from filter(None, (_rule_file(root.joinpath(*parts)) for parts in folders))


def _rule_file(folder: Path) -> Path | None:
    # A link may lead to shared rules, but a cloned repository must not use one to send us a key file.
    candidates = (folder / name for name in NAMES)
    return next((path for path in candidates if _exists(path) and path.resolve().suffix.lower() == ".md"), None)


def _exists(path: Path) -> bool:
    try:
        return path.is_file()
    except (OSError, ValueError):
        return False
