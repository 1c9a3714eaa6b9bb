"""Where a sandboxed command may write, and what stays read-only within those places."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from harness.workspace.checkpoints.guard import Guard
from harness.workspace.checkpoints.scope import own_folders

Mounts = list[tuple[Path, bool]]  # each path, and whether it may be written; a later one overrides an earlier one

MAX_FORBIDDEN = 100  # each mount slows the start; the guard sees to the rest
# By tool. Folders of programs and settings, such as ~/.cargo/bin, are left out.
CACHES = {
    "sh": ("~/Library/Caches" if sys.platform == "darwin" else "~/.cache", "$XDG_CACHE_HOME", "$CCACHE_DIR"),
    "uv": ("~/.cache/uv", "$UV_CACHE_DIR", "~/.local/share/uv/python", "$UV_PYTHON_INSTALL_DIR"),
    "pip": ("$PIP_CACHE_DIR",),
    "npm": ("~/.npm", "$npm_config_cache", "$NPM_CONFIG_CACHE"),
    "pnpm": ("~/Library/pnpm/store" if sys.platform == "darwin" else "~/.local/share/pnpm/store", "$PNPM_HOME/store"),
    "yarn": ("~/.yarn/berry", "$YARN_CACHE_FOLDER"),
    "bun": ("~/.bun/install/cache",),
    "cargo": ("~/.cargo/registry", "~/.cargo/git", "$CARGO_HOME/registry", "$CARGO_HOME/git", "$CARGO_TARGET_DIR"),
    "go": ("~/go/pkg", "$GOPATH/pkg", "$GOMODCACHE", "$GOCACHE"),
    "java": ("~/.m2/repository", "~/.m2/wrapper", "~/.gradle", "$GRADLE_USER_HOME"),
    "dotnet": ("~/.nuget/packages",),
}
GIT_CONTROLS = ("hooks", "config", "config.worktree", "commondir")  # each can make git run a program later


def zones(root: Path, forbidden: tuple[str, ...], writable: tuple[str, ...]) -> Mounts:
    root = root.resolve()
    git_folders, git_controls = _git(root)
    extra = [Path(os.path.realpath(root / os.path.expanduser(path))) for path in writable]  # noqa: PTH111
    opened = {root, *git_folders, *extra, *_scratch(os.environ.get("HOME"), tempfile.gettempdir())}
    named = [root / os.path.expanduser(glob.strip()) for glob in forbidden if glob.strip()]  # noqa: PTH111
    matches = _existing([*named, *Guard(root, forbidden).matches()[:MAX_FORBIDDEN]])
    protected = _existing([*git_controls, root / ".harness", *map(_made, own_folders())])
    return _arranged(frozenset(opened), protected, matches)


@lru_cache(maxsize=1)
def _arranged(opened: frozenset[Path], protected: frozenset[Path], matches: frozenset[Path]) -> Mounts:
    # A folder that is a mount cannot be renamed, and so swapped for one that is not protected.
    pinned = {parent for path in protected for parent in path.parents if _within(parent, opened)}
    barred = protected | matches
    closed = {path for path in barred | opened if _within(path, opened) and _within(path, barred)}
    mounts = {path for path in opened if not _within(path.parent, opened)} | pinned
    return [(path, True) for path in sorted(mounts)] + [(path, False) for path in sorted(closed)]


def _within(path: Path, folders: frozenset[Path]) -> bool:
    return path in folders or not folders.isdisjoint(path.parents)


def _existing(paths: list[Path]) -> frozenset[Path]:
    """Through os.path, which never raises."""
    return frozenset(Path(os.path.realpath(path)) for path in paths if os.path.exists(path))  # noqa: PTH110


def _made(folder: Path) -> Path:
    """Only what exists can be mounted."""
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


@lru_cache(maxsize=1)
def _scratch(home: str | None, temporary: str) -> frozenset[Path]:
    """The temporary folders, and the caches of the tools that are installed."""
    folders = [Path("/tmp"), Path("/var/tmp"), Path(temporary)]
    if sys.platform == "darwin":
        folders.append(Path("/private/var/folders"))
    for tool, caches in CACHES.items():
        for cache in caches:
            if (folder := Path(os.path.expanduser(os.path.expandvars(cache)))).is_absolute():  # noqa: PTH111
                folders.append(_made(folder) if shutil.which(tool) else folder)
    return _existing(folders) - {Path("/"), Path(home or "/")}


def _git(root: Path) -> tuple[list[Path], list[Path]]:
    """The repository's real folders, and what in them must stay as it is."""
    link = next((folder / ".git" for folder in (root, *root.parents) if os.path.lexists(folder / ".git")), None)
    if link is None:
        return [], []
    own = link.resolve() if link.is_dir() else _pointer(link, "gitdir:")
    shared = own
    if own and (common := _pointer(own / "commondir")) == own.parent.parent:
        shared = common
    if not (own and shared and (own / "HEAD").is_file() and (shared / "objects").is_dir()):
        return [], []  # a pointer can name any folder
    _made(shared / "hooks")
    controls = [folder / name for folder in {own, shared, *_modules(shared)} for name in GIT_CONTROLS]
    return [own, shared], controls + [link] * link.is_file()


def _pointer(file: Path, prefix: str = "") -> Path | None:
    with suppress(OSError, ValueError, RuntimeError):
        if file.is_file() and file.stat().st_size < 8192:
            return (file.parent / os.fsdecode(file.read_bytes()).removeprefix(prefix).strip()).resolve()
    return None


def _modules(git_folder: Path) -> Iterator[Path]:
    for folder, subfolders, files in os.walk(git_folder / "modules"):
        if "HEAD" in files:
            subfolders[:] = ["modules"]
            yield Path(folder)
