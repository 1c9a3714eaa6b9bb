"""In a user's sandbox root's files seem to be nobody's, so ssh refuses its included settings. It gets copies."""

import glob
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from harness.config import cache_folder

SYSTEM_SETTINGS = Path("/etc/ssh/ssh_config")
INCLUDE = re.compile(r"^\s*include[\s=]+(.+)", re.IGNORECASE | re.MULTILINE)


@cache
def own_copies(settings: Path = SYSTEM_SETTINGS) -> dict[Path, Path]:
    """For each file that the settings include, a copy that the user owns."""
    copies: dict[Path, Path] = {}
    waiting = _included(settings, settings.parent)
    while waiting:
        file = waiting.pop()
        if file in copies:
            continue
        with suppress(OSError):
            copy = cache_folder() / "ssh" / file.relative_to("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.touch(mode=0o600)
            if copy.read_bytes() != file.read_bytes():
                copy.write_bytes(file.read_bytes())
            copies[file] = copy
            waiting += _included(file, settings.parent)
    return copies


def _included(file: Path, folder: Path) -> list[Path]:
    try:
        patterns = " ".join(INCLUDE.findall(file.read_text(errors="replace"))).split()
    except OSError:
        return []
    return [Path(name).resolve() for pattern in patterns for name in glob.glob(str(folder / pattern))]  # noqa: PTH207
