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

MAX_FORBIDDEN = 100  # each mount slows the start; the guard covers the rest
MAX_POINTER_BYTES = 8192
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


def mounts_for(root: Path, forbidden: tuple[str, ...], writable: tuple[str, ...]) -> Mounts:
    root = root.resolve()
    git_folders, git_controls = _git_paths(root)
    extra = [Path(os.path.realpath(root / os.path.expanduser(path))) for path in writable]  # noqa: PTH111
    scratch = _scratch_folders(os.environ.get("HOME"), tempfile.gettempdir())
    opened = frozenset({root, *git_folders, *extra, *scratch})

    # The guard only looks inside the project, so each glob is also tried as a plain path.
    named = [root / os.path.expanduser(glob.strip()) for glob in forbidden if glob.strip()]  # noqa: PTH111
    forbidden_paths = _existing([*named, *Guard(root, forbidden).matches()[:MAX_FORBIDDEN]])
    protected = _existing([*git_controls, root / ".harness", *map(_created, own_folders())])
    return _arranged(opened, protected, forbidden_paths)


@lru_cache(maxsize=1)
def _arranged(opened: frozenset[Path], protected: frozenset[Path], forbidden: frozenset[Path]) -> Mounts:
    """The writable mounts, then the read-only ones inside them."""
    outermost = {path for path in opened if not _within(path.parent, opened)}
    # A folder that is a mount cannot be renamed, and so swapped for one that is not protected.
    pinned = {parent for path in protected for parent in path.parents if _within(parent, opened)}
    barred = protected | forbidden
    read_only = {path for path in barred | opened if _within(path, opened) and _within(path, barred)}
    return [(path, True) for path in sorted(outermost | pinned)] + [(path, False) for path in sorted(read_only)]


def _within(path: Path, folders: frozenset[Path]) -> bool:
    return path in folders or not folders.isdisjoint(path.parents)


def _existing(paths: list[Path]) -> frozenset[Path]:
    """The real paths of those that exist. Unlike Path's methods, os.path never raises."""
    return frozenset(Path(os.path.realpath(path)) for path in paths if os.path.exists(path))  # noqa: PTH110


def _created(folder: Path) -> Path:
    """Creates the folder if it can, because only what exists can be mounted."""
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


@lru_cache(maxsize=1)
def _scratch_folders(home: str | None, temporary: str) -> frozenset[Path]:
    """The temporary folders, and the caches of the tools that are installed."""
    folders = [Path("/tmp"), Path("/var/tmp"), Path(temporary)]
    if sys.platform == "darwin":
        folders.append(Path("/private/var/folders"))
    for tool, caches in CACHES.items():
        for cache in caches:
            folder = Path(os.path.expanduser(os.path.expandvars(cache)))  # noqa: PTH111
            if not folder.is_absolute():  # its variable is not set
                continue
            if shutil.which(tool):
                _created(folder)
            folders.append(folder)
    return _existing(folders) - {Path("/"), Path(home or "/")}


def _git_paths(root: Path) -> tuple[list[Path], list[Path]]:
    """The repository's real folders, and what in them must stay as it is."""
    dot_git = next((folder / ".git" for folder in (root, *root.parents) if os.path.lexists(folder / ".git")), None)
    if dot_git is None:
        return [], []
    own = dot_git.resolve() if dot_git.is_dir() else _pointer(dot_git, "gitdir:")
    if own is None:
        return [], []
    shared = own
    if _pointer(own / "commondir") == own.parent.parent:  # a worktree, in .git/worktrees/NAME
        shared = own.parent.parent
    if not ((own / "HEAD").is_file() and (shared / "objects").is_dir()):
        return [], []  # a pointer can name any folder, and only a real repository is opened
    _created(shared / "hooks")
    controls = [folder / name for folder in {own, shared, *_submodules(shared)} for name in GIT_CONTROLS]
    if dot_git.is_file():
        controls.append(dot_git)
    return [own, shared], controls


def _pointer(file: Path, prefix: str = "") -> Path | None:
    """The path that one of git's one-line files names."""
    with suppress(OSError, ValueError, RuntimeError):
        if file.is_file() and file.stat().st_size < MAX_POINTER_BYTES:
            return (file.parent / os.fsdecode(file.read_bytes()).removeprefix(prefix).strip()).resolve()
    return None


def _submodules(git_folder: Path) -> Iterator[Path]:
    for folder, subfolders, files in os.walk(git_folder / "modules"):
        if "HEAD" in files:
            subfolders[:] = ["modules"]
            yield Path(folder)
