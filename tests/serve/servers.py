import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

HARNESS = str(Path(sys.executable).with_name("harness"))


@contextmanager
def serving(root: Path):
    """The address of a real `harness serve` on a free port."""
    with subprocess.Popen([HARNESS, "serve", "--port", "0"], cwd=root, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[1].removesuffix("/mcp")
        finally:
            process.terminate()
