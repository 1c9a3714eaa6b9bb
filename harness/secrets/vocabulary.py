"""Tells whether the project uses a word for something else, as when the dev password is the package's name."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from harness.secrets.assignments import name_of
from harness.secrets.file_kinds import SKIPPED_FOLDER, is_secret_file
from harness.secrets.names import mentions_secret
from harness.secrets.values import PLAIN_WORD

GIT_SECONDS = 5
MOST_PATHS = 20_000
MOST_FILES_READ = 2000
MOST_FILE_BYTES = 1 << 16
MOST_BYTES = 8 << 20
# A value such as hunter2-horse in one or two files is a password that was pasted there.
FILES_THAT_MAKE_A_NAME = 3
SOURCE_FILE = re.compile(
    r"\.(?:pyi?|[cm]?[jt]sx?|vue|svelte|e?rb|java|kts?|scala|gradle|go|mod|rs|cs|fs|php|swift|dart|exs?|[ch](?:pp)?|cc"
    r"|lua|sql|html|s?css|toml|ya?ml|json|xml|properties|tf|md|rst)$|(?:Docker|Make|Gem)file$"
)
URL_USER = re.compile(r"://[^\s:/]*:\Z")
URL_REACH = 80  # characters


class Vocabulary:
    """It reads the project only when it is asked, within fixed limits, so that every process gets the same answer."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def has(self, word: str) -> bool:
        whole_word = re.compile(rf"{re.escape(word)}(?<![A-Za-z0-9].{{{len(word)}}})(?![a-z0-9])")
        if whole_word.search("\n".join([self._root.name, *self._paths])):
            return True
        files_needed = FILES_THAT_MAKE_A_NAME
        if PLAIN_WORD.fullmatch(word):
            files_needed = 1
        users = (text for text in self._texts if word in text and _is_used(whole_word, text))
        return len(list(islice(users, files_needed))) == files_needed

    def forget(self) -> None:
        """Frees what was read. The next question sees the project as it is then."""
        vars(self).pop("_paths", None)
        vars(self).pop("_texts", None)

    @cached_property
    def _paths(self) -> list[str]:
        paths = self._tracked() or islice(self._walked(), MOST_PATHS)
        return sorted(paths, key=lambda path: (path.count("/"), path))[:MOST_PATHS]

    @cached_property
    def _texts(self) -> list[str]:
        sources = (self._root / path for path in self._paths if _is_source(path))
        texts, size = [], 0
        for path in islice(sources, MOST_FILES_READ):
            with suppress(OSError):
                if size < MOST_BYTES and path.is_file() and not path.is_symlink():
                    with path.open("rb") as file:
                        texts.append(file.read(MOST_FILE_BYTES).decode(errors="replace"))
                    size += len(texts[-1])
        return texts

    def _tracked(self) -> list[str]:
        # core.fsmonitor is the one setting by which a repository could make this command run a program.
        command = ["git", "-c", "core.fsmonitor=", "ls-files", "-z"]
        with suppress(OSError, subprocess.SubprocessError):
            listed = subprocess.run(
                command, cwd=self._root, stdin=subprocess.DEVNULL, capture_output=True, timeout=GIT_SECONDS
            )
            return os.fsdecode(listed.stdout).split("\0")[:-1]
        return []

    def _walked(self) -> Iterator[str]:
        """For a project that git does not track yet."""
        for folder, subfolders, names in os.walk(self._root):
            subfolders[:] = sorted(name for name in subfolders if not SKIPPED_FOLDER.fullmatch(name))
            inside = Path(folder).relative_to(self._root)
            yield from (f"{inside}/{name}".removeprefix("./") for name in ("", *names))


def _is_source(path: str) -> bool:
    """Hidden files are the settings of tools, ours among them."""
    return bool(SOURCE_FILE.search(path)) and "/." not in f"/{path}" and not is_secret_file(path)


def _is_used(word: re.Pattern[str], text: str) -> bool:
    """Other than as the password."""
    for found in word.finditer(text):
        start, end = found.span()
        is_in_url = text.startswith("@", end) and URL_USER.search(text, max(0, start - URL_REACH), start)
        if not is_in_url and not mentions_secret(name_of(text, start, end)):
            return True
    return False
