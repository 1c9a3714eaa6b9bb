"""Where things live. A user's sessions and indexes are keyed by project, and never inside it."""

import hashlib
import os
from pathlib import Path

import platformdirs

APP = "harness"


def config_folder() -> Path:
    return platformdirs.user_config_path(APP)


def data_folder(root: Path, *, create: bool = True) -> Path:
    """Holds what cannot be rebuilt: sessions, checkpoints and knowledge."""
    folder = platformdirs.user_data_path(APP) / _key(root)
    if create:
        _create_private(folder)
    return folder


def cache_folder(root: Path | None = None) -> Path:
    """Holds what can be rebuilt, for one project or for all."""
    folder = platformdirs.user_cache_path(APP)
    if root:
        folder /= _key(root)
    _create_private(folder)
    return folder


def shipped_folder(name: str) -> Path:
    """`themes` or `sessions`: inside the package in a wheel, beside it in a clone."""
    package = Path(__file__).parent.parent
    if (package / name).is_dir():
        return package / name
    return package.parent / name


def _key(root: Path) -> str:
    real = root.resolve()
    return f"{real.name[:40]}-{hashlib.sha256(os.fsencode(real)).hexdigest()[:12]}"


def _create_private(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
