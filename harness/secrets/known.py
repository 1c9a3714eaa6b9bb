"""Finds the values that are known to be secret, wherever they turn up."""

import json
import re
from collections.abc import Callable, Iterator
from enum import IntEnum
from urllib.parse import quote

from harness.secrets.assignments import stands_as_secret
from harness.secrets.formats import RUN, RUN_TABLE, Span
from harness.secrets.values import PLAIN_WORD, could_be_a_name

LONG_RUN = re.compile(r"[A-Za-z0-9_+/-]{20,}")
# What makes a word part of a path, of a longer name or of a statement.
CODE_BEFORE = re.compile(r"(?:[/\\]|\w[.-]|::|\b(?:import|class|def|package) )\Z")
CODE_AFTER = re.compile(r"[/(\[]|[.-]\w|::| import ")
CODE_REACH = 9  # characters

# The shortest value that is masked as a whole word, and the shortest that is masked even inside one.
PLAIN_LENGTHS = 8, 12  # only letters, or only digits
MIXED_LENGTHS = 6, 8


class Origin(IntEnum):
    """Where a value is kept. The higher, the more care a copy of it needs."""

    ELSEWHERE = 0
    CONFIG = 1
    PRIVATE = 2  # a file of secrets, or the environment


class KnownValues:
    """The more a value resembles an ordinary word, the more its surroundings must say that it is the secret."""

    def __init__(self, is_project_word: Callable[[str], bool]) -> None:
        self.version = 0
        self.origins: dict[str, Origin] = {}  # of each spelling
        self._is_project_word = is_project_word
        # Tuples are replaced whole, so that another thread can search while this one adds.
        self._anywhere: tuple[str, ...] = ()
        self._as_words: tuple[str, ...] = ()
        self._beside_a_name: tuple[str, ...] = ()
        self._by_run: dict[str, tuple[tuple[str, int], ...]] = {}  # a run's start -> values, and where it is in them

    def add(self, value: str, origin: Origin, also_ordinary: bool = False) -> None:
        """`also_ordinary` marks a password that doubles as, say, the name of the database."""
        spellings = {value, quote(value, safe="", errors="replace"), json.dumps(value)[1:-1], repr(value)[1:-1]}
        for spelling in sorted(spellings):
            if spelling not in self.origins:
                self._file(spelling, also_ordinary)
                self.version += 1
            self.origins[spelling] = max(origin, self.origins.get(spelling, origin))

    def note_file_name(self, name: str) -> None:
        """A word that has since become the name of a module or a folder is the project's."""
        word = name.partition(".")[0]
        if word in self.origins and word in self._as_words:
            self._beside_a_name += (word,)
            self._as_words = tuple(each for each in self._as_words if each != word)
            self.version += 1

    def _file(self, value: str, also_ordinary: bool) -> None:
        shortest_as_word, shortest_anywhere = MIXED_LENGTHS
        if value.isascii() and (value.isalpha() or value.isdigit()):
            shortest_as_word, shortest_anywhere = PLAIN_LENGTHS
        is_name = could_be_a_name(value)
        offset = value.encode("ascii", "replace").translate(RUN_TABLE).find(RUN)
        if also_ordinary or len(value) < shortest_as_word or (is_name and self._is_project_word(value)):
            self._beside_a_name += (value,)
        elif len(value) < shortest_anywhere or (is_name and PLAIN_WORD.fullmatch(value)):
            self._as_words += (value,)
        elif offset >= 0:
            run = value[offset : offset + len(RUN)]
            self._by_run[run] = (*self._by_run.get(run, ()), (value, offset))
        else:
            self._anywhere += (value,)

    def find_short(self, text: str) -> Iterator[Span]:
        for value in self._anywhere:
            yield from _occurrences(value, text)
        for value in self._as_words:
            for span in _occurrences(value, text):
                if _is_word(text, *span) and (not _is_code(text, *span) or stands_as_secret(text, *span)):
                    yield span
        for value in self._beside_a_name:
            for span in _occurrences(value, text):
                if _is_word(text, *span) and stands_as_secret(text, *span):
                    yield span

    def find_long(self, text: str, start: int, end: int) -> Iterator[Span]:
        """Searches one line, at a cost that does not grow with the number of values."""
        by_run = self._by_run
        if not by_run:
            return
        for run in LONG_RUN.finditer(text, start, end):
            for at in range(run.start(), run.end() - len(RUN) + 1):
                for value, offset in by_run.get(text[at : at + len(RUN)], ()):
                    if at >= offset and text.startswith(value, at - offset):
                        yield at - offset, at - offset + len(value)


def _occurrences(value: str, text: str) -> Iterator[Span]:
    end = 0
    while (start := text.find(value, end)) >= 0:
        end = start + len(value)
        yield start, end


def _is_word(text: str, start: int, end: int) -> bool:
    before, after = text[max(0, start - 2) : start], text[end : end + 1]
    # The flag in `mysql -pSECRET`, and an escaped newline or tab, are no part of the word.
    joined = (before[-1:].isalnum() or before[-1:] == "_") and before not in ("-p", "\\n", "\\t")
    return not joined and not after.isalnum() and after != "_"


def _is_code(text: str, start: int, end: int) -> bool:
    if text.endswith("-p", 0, start):
        return False
    return bool(CODE_BEFORE.search(text, max(0, start - CODE_REACH), start) or CODE_AFTER.match(text, end))
