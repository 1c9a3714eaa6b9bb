"""The shell scripts that a command runs from files, where they may touch git's history."""

import re
from pathlib import Path

NAMES_GIT_FOLDER = re.compile(r"(?<!\w)\.git\b")
FOR_A_SHELL = re.compile(r"#!.*\b(?:ba|z|da|k)?sh\b|(?!#!)")
LARGEST_BYTES = 32_000


def script_about_git(path: Path) -> str:
    """Its text, if it is a shell script that names `.git`."""
    try:
        if not path.is_file() or path.stat().st_size > LARGEST_BYTES:
            return ""
        text = path.read_text(encoding="utf-8")
    except (OSError, ValueError):
        return ""
    if FOR_A_SHELL.match(text) and NAMES_GIT_FOLDER.search(text):
        return text
    return ""
