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
    return _private(folder) if create else folder


def cache_folder(root: Path | None = None) -> Path:
    """Holds what can be rebuilt, for one project or for all."""
    base = platformdirs.user_cache_path(APP)
    return _private(base / _key(root) if root else base)


def shipped_folder(name: str) -> Path:
    """`themes` or `sessions`: inside the package in a wheel, beside it in a clone."""
    package = Path(__file__).parent.parent
    return package / name if (package / name).is_dir() else package.parent / name


def _key(root: Path) -> str:
    real = root.resolve()
    return f"{real.name[:40]}-{hashlib.sha256(os.fsencode(real)).hexdigest()[:12]}"


def _private(folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
