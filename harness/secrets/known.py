"""Finds the values that are known to be secret, wherever they turn up."""

import json
import re
from collections.abc import Iterator
from urllib.parse import quote

from harness.secrets.formats import NAME_REACH, RUN, RUN_TABLE, Span
from harness.secrets.values import is_secret_name

LONG_RUN = re.compile(r"[A-Za-z0-9_+/-]{20,}")
NAME_BEFORE = re.compile(r"(?<![\w-])([\w-]++)[\"']?[ \t]*+[=:][ \t]*+([\"']?)$")


# The shortest value that is masked as a whole word, and the shortest that is masked even inside one.
PLAIN_LENGTHS = 8, 12  # only letters, or only digits
MIXED_LENGTHS = 6, 8


class KnownValues:
    """The more a value resembles an ordinary word, the more its surroundings must say that it is the secret."""

    def __init__(self) -> None:
        self.version = 0
        self._seen: set[str] = set()
        # Tuples are replaced whole, so that another thread can search while this one adds.
        self._anywhere: tuple[str, ...] = ()
        self._as_words: tuple[str, ...] = ()
        self._beside_a_name: tuple[str, ...] = ()
        self._by_run: dict[str, tuple[tuple[str, int], ...]] = {}  # a run's start -> values, and where it is in them

    def add(self, value: str, also_ordinary: bool = False) -> None:
        """`also_ordinary` marks a password that doubles as, say, the name of the database."""
        spellings = {value, quote(value, safe="", errors="replace"), json.dumps(value)[1:-1], repr(value)[1:-1]}
        for spelling in sorted(spellings - self._seen):
            self._seen.add(spelling)
            plain = spelling.isascii() and (spelling.isalpha() or spelling.isdigit())
            shortest_as_word, shortest_anywhere = PLAIN_LENGTHS if plain else MIXED_LENGTHS
            offset = spelling.encode("ascii", "replace").translate(RUN_TABLE).find(RUN)
            if also_ordinary or len(spelling) < shortest_as_word:
                self._beside_a_name += (spelling,)
            elif len(spelling) < shortest_anywhere:
                self._as_words += (spelling,)
            elif offset >= 0:
                run = spelling[offset : offset + len(RUN)]
                self._by_run[run] = (*self._by_run.get(run, ()), (spelling, offset))
            else:
                self._anywhere += (spelling,)
            self.version += 1

    def find_short(self, text: str) -> Iterator[Span]:
        for value in self._anywhere:
            yield from _occurrences(value, text)
        for value in self._as_words:
            yield from (span for span in _occurrences(value, text) if _is_word(text, *span))
        for value in self._beside_a_name:
            yield from (span for span in _occurrences(value, text) if _is_word(text, *span) and _is_named(text, *span))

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


def _is_named(text: str, start: int, end: int) -> bool:
    """Whether the value follows a secret's name, and is not code, as in `password = secret.get()`."""
    before = NAME_BEFORE.search(text, max(0, start - NAME_REACH), start)
    if not before:
        return False
    name, opening_quote = before.groups()
    is_code = not opening_quote and text[end : end + 1] in ("(", ".", "[")
    return is_secret_name(name) and not is_code
