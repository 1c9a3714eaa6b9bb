"""Which of the project's files a command or a text names."""

import glob
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path

from harness.errors import HarnessError
from harness.workspace.files.paths import locate

FILE_NAME = re.compile(r"(?<![\w./@+-])[\w./@+-]{1,300}\.\w+", re.ASCII)
HIT = re.compile(r"^([^:\n]{1,300}):", re.MULTILINE)  # as grep prints it
MOST_FILES = 60
MOST_CANDIDATES = 600
MOST_FOLDERS = 4
# Only the start of a command is read.
COMMAND_CHARS = 4000
WORDS_FOR_PLACES = 50
WORDS_FOR_FOLDERS = 200


def named_files(root: Path, text: str, command: str = "") -> list[str]:
    """`text` may be the output of `command`."""
    words = _words(command)
    folders = _folders(root, words)
    given = dict.fromkeys([*words, *FILE_NAME.findall(f"{command}\n{text}")])
    if command:
        given |= dict.fromkeys(HIT.findall(text))
    hides_names = bool(re.search(r"grep\b[^|;&]* -\w*h", command))  # then any file in a named folder may be meant
    candidates = (path for word in given for folder in folders for path in _meanings(folder, word, words, hides_names))
    names: dict[str, None] = {}
    for path in islice(candidates, MOST_CANDIDATES):
        with suppress(HarnessError, OSError, ValueError):
            if path.is_file():
                place = locate(root, str(path))
                if place.inside:
                    names[place.name] = None
    return list(names)[:MOST_FILES]


def named_places(command: str) -> list[str]:
    """What the words of a command would name as paths from the project's root. Most name nothing."""
    words = _words(command)[:WORDS_FOR_PLACES]
    return [os.path.normpath(folder / word) for folder in _folders(Path(), words) for word in words]


def _folders(root: Path, words: list[str]) -> list[Path]:
    """The root, and the folders that the command moves to."""
    folders = [root]
    for word, following in pairwise(words[:WORDS_FOR_FOLDERS]):
        if word in ("cd", "-C") and len(folders) < MOST_FOLDERS:
            folders.append(folders[-1] / following)
    return folders


def _words(command: str) -> list[str]:
    command = command[:COMMAND_CHARS]
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return command.split()


def _meanings(folder: Path, word: str, words: list[str], hides_names: bool) -> Iterator[Path]:
    yield folder / word
    is_local = word in words and not word.startswith(("/", "../..")) and "\0" not in word
    if is_local and (hides_names or "*" in word):
        pattern = word if "*" in word else f"{glob.escape(word)}/**"
        found = glob.iglob(pattern, root_dir=folder, recursive=hides_names)  # noqa: PTH207 (Path.glob rejects some)
        yield from (folder / name for name in islice(found, MOST_FILES))
