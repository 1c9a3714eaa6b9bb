"""Reads a message for what it says about code: its terms, the names and paths in it, and the kind of file it wants."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import filterfalse, pairwise

from harness.records.text import well_formed
from harness.retrieval.code.searching.glossary import gloss
from harness.retrieval.text import STOP_WORDS, UNSPACED_WORD, terms, words

LONGEST = 12_000  # characters, half from each end
LONGEST_HEADLINE = 400
SHORT_MESSAGE = 300  # all of it is the headline

NOISE = re.compile(r"https?://[^/\s]+|(?s:<!--.{0,1500}?-->)")  # host names, and the hints in an issue template
FILTER = re.compile(r"(?<!\S)(tag|type):([\w-]+)(?!\S)")
PATH_LIKE = re.compile(r"(?<![\w./\\-])[\w-]*(?:[./\\]+[\w-]+)+", re.ASCII)
IDENTIFIER = re.compile(r"(`?)\b([A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*)(\(?)", re.ASCII)
CODE_LIKE = re.compile(r"_|\.|[a-z][A-Z]|[A-Z]{2}[a-z]")
PYTHON_FRAME = re.compile(r'File "([^"\n]+)", line \d+')
OTHER_FRAME = re.compile(r"^\s+at (?:[^(\n]*\()?([^\s():]+):\d+", re.MULTILINE)
ASKS_FOR = {
    "test": r"\b(tests? (for|of|that|covering)|(which|what|where|add|write|fix|update|find)( \w+){0,3} tests?"
    r"|(unit|failing) tests?)\b|测试",
    "docs": r"\b(readme|changelog|(docs?|documentation|guide) (for|on|about)"
    r"|(update|fix|in) (the|our) (docs|documentation))\b|文档",
    "config": r"\b(config(uration)? file|settings file|dockerfile|makefile|workflow file)\b|配置文件",
    "style": r"\b(s?css|style ?sheets?)\b|样式",
    "example": r"\b(examples?|demo) (of|for)\b|示例",
}


@dataclass
class Passage:
    terms: Counter[str]
    phrases: set[tuple[str, str]]  # pairs of adjacent terms
    names: set[str]  # in lower case; written like code, such as `save`, save() or bulk_create
    paths: set[str]  # anything with dots or slashes

    def __or__(self, other: "Passage") -> "Passage":
        return Passage(
            self.terms + other.terms, self.phrases | other.phrases, self.names | other.names, self.paths | other.paths
        )


@dataclass(frozen=True)
class Query:
    headline: Passage  # each passage includes the one before
    prose: Passage  # the lines that someone wrote, unlike code and logs
    whole: Passage
    words: set[str]  # of the headline, in lower case
    frames: list[str]  # the paths in stack traces, innermost first
    wanted_tags: set[str]
    required_tags: set[str]  # from `tag:test`
    types: set[str]  # from `type:py`
    headline_text: str


def read_query(message: str, known: Callable[[str, str], bool] = lambda kind, value: False) -> Query:
    """`tag:x` and `type:x` are filters if `known` says that some file has that tag or type, and else plain words."""
    text = well_formed(_both_ends(message.strip()))
    text = NOISE.sub(" ", text).strip()
    filters = [] if "\n" in text else [found for found in FILTER.findall(text) if known(*found)]
    text = FILTER.sub(lambda found: "" if found.groups() in filters else found[0], text)
    opening = text if len(text) <= SHORT_MESSAGE else text.partition("\n")[0][:LONGEST_HEADLINE]
    lines = dict.fromkeys(text[len(opening) :].split("\n"))
    headline = _passage(opening)
    prose = headline | _passage("\n".join(filter(_is_prose, lines)))
    return Query(
        headline,
        prose,
        prose | _passage("\n".join(filterfalse(_is_prose, lines))),
        {word.lower() for word in words(f"{opening} {gloss(opening)}")} - STOP_WORDS,
        PYTHON_FRAME.findall(text)[::-1] + OTHER_FRAME.findall(text),
        {tag for tag, pattern in ASKS_FOR.items() if re.search(pattern, opening, re.IGNORECASE)},
        {value for kind, value in filters if kind == "tag"},
        {value for kind, value in filters if kind == "type"},
        opening,
    )


def _passage(text: str) -> Passage:
    names: set[str] = set()
    for quoted, name, called in set(IDENTIFIER.findall(text)):
        if quoted or called or CODE_LIKE.search(name):
            parts = name.lower().split(".")
            names.update(parts, map(".".join, pairwise(parts)))
    found = terms(f"{text} {gloss(text)}")
    return Passage(Counter(found), set(pairwise(found)), names, set(PATH_LIKE.findall(text)))


def _both_ends(text: str) -> str:
    return text if len(text) <= LONGEST else f"{text[: LONGEST // 2]}\n{text[-LONGEST // 2 :]}"


def _is_prose(line: str) -> bool:
    spaced = line.lower().split()
    return sum(word in STOP_WORDS for word in spaced) >= max(2, len(spaced) / 5) or bool(UNSPACED_WORD.search(line))
