"""The places outside a project where any command may write: temporary folders and tools' caches."""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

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


def temporary_folders() -> set[Path]:
    folders = ["/tmp", "/var/tmp", tempfile.gettempdir()]
    if sys.platform == "darwin":
        folders.append("/private/var/folders")
    return {_real(folder) for folder in folders} - {Path("/"), _real("~")}


def cache_folders(create: bool = False) -> set[Path]:
    """`create` makes those of the tools that are installed."""
    folders = set()
    for tool, caches in CACHES.items():
        for cache in map(os.path.expandvars, caches):
            if not cache.startswith(("/", "~")):  # its variable is not set
                continue
            folders.add(_real(cache))
            if create and shutil.which(tool):
                created(_real(cache))
    return folders - {Path("/"), _real("~")}


def is_scratch(path: Path, root: Path) -> bool:
    """A home or a project may be kept in a temporary folder. What is around it there is somebody's work."""
    if any(map(path.is_relative_to, cache_folders())):
        return True
    for folder in temporary_folders():
        if path == folder:
            return True
        if path.is_relative_to(folder):
            branch = folder / path.relative_to(folder).parts[0]
            if not (root.is_relative_to(branch) or _real("~").is_relative_to(branch)):
                return True
    return False


def created(folder: Path) -> Path:
    """Creates the folder if it can, because only what exists can be mounted."""
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _real(path: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111
