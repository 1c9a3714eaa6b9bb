"""English for the Chinese in a query, since identifiers are English whatever language their authors ask in."""

import re
from functools import cache
from pathlib import Path


def gloss(text: str) -> str:
    """The English for each known word, in order; the longest word wins."""
    return " ".join(english for _, english in glossed_words(text))


def glossed_words(text: str) -> list[tuple[str, str]]:
    if text.isascii():
        return []
    english, words = _glossary()
    return [(word, english[word]) for word in words.findall(text)]


@cache
def _glossary() -> tuple[dict[str, str], re.Pattern[str]]:
    lines = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    english = {word: meaning for words, meaning in rows for word in words.split(",")}
    return english, re.compile("|".join(sorted(english, key=len, reverse=True)))
