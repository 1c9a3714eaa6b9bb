"""Where the demo plays: a temporary copy of the sample, with settings and data folders of its own."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.config import Settings, shipped_folder
from harness.config.settings import ContextMode, Layers, TaskLayer, TransientLayer


def demo_settings(output_seconds: float = 12) -> Settings:
    task = TaskLayer(use_embedding=False)  # its model would be downloaded
    return Settings(context_mode=ContextMode(layers=Layers(task=task, transient=TransientLayer(output_seconds))))


@contextlib.contextmanager
def staged() -> Iterator[Path]:
    """The copy, as the working folder. Nothing is left afterwards."""
    with tempfile.TemporaryDirectory(prefix="harness-demo-") as name:
        folder, before = Path(name).resolve(), dict(os.environ)
        sample = shipped_folder("sessions") / "demo" / "shop-api"
        root = folder / sample.name
        shutil.copytree(sample, root, ignore=shutil.ignore_patterns("__pycache__"), copy_function=shutil.copyfile)
        own = {f"XDG_{kind}_HOME": str(folder / kind.lower()) for kind in ("CONFIG", "DATA", "CACHE")}
        own["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])  # for the sample's tests
        own["PYTHONDONTWRITEBYTECODE"] = "1"
        os.environ.update(own)
        try:
            with contextlib.chdir(root):
                yield root
        finally:
            for variable in own:
                del os.environ[variable]
            os.environ.update(before)
