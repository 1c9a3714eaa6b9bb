"""Text search for code, knowledge and recall: documents and queries become terms by the same rules.

Knowledge stores hold these terms, so a change to the rules needs a migration there.
"""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import chain

import Stemmer

LONGEST_WORD = 80  # anything longer is data, such as base64
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"  # Thai and CJK
ASCII_WORD = re.compile(r"\w+", re.ASCII)
WORD = re.compile(rf"[{UNSPACED}]+|(?:[^\W{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+")  # Indic vowels are not \w
UNSPACED_WORD = re.compile(f"[{UNSPACED}]")
ACCENT = re.compile("[\u0300-\u036f]")
PART = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[^A-Z0-9_]+|[A-Z]|[0-9]+")

_STOP_WORDS = """
a about after again also am an and any are aren as at be because been before being both but by can could couldn did
didn do does doesn doing don each for from had has have having he her here him his how i if in into is isn it its just
ll me more most my no nor not of on or other our please re s she should shouldn so some such t than that the their them
then there these they this those to too us ve very was wasn we were what when where whether which while who whom why
will with won would wouldn you your
的 了 是 在 吗 呢 和 什么 怎么 如何 哪里 一个 这个 那个 我们 可以 一下 为什 怎样 是否 请问
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

_stemmer = Stemmer.Stemmer("english", 0)
_stemming = threading.Lock()  # a stemmer has state


def terms(text: str) -> list[str]:
    """The searchable terms of a text, in order and with repeats."""
    return list(chain.from_iterable(map(word_terms, words(text))))


def words(text: str) -> list[str]:
    """Words, whole identifiers and runs of CJK, without accents or full-width forms."""
    if text.isascii():
        return ASCII_WORD.findall(text)
    return WORD.findall(unicodedata.normalize("NFC", ACCENT.sub("", unicodedata.normalize("NFKD", text))))


@lru_cache(maxsize=1 << 16)
def word_terms(word: str) -> tuple[str, ...]:
    """`getUserName` gives its three parts and then their join, which `get_user_name` shares. CJK gives bigrams."""
    if not word.isascii() and UNSPACED_WORD.match(word):
        pairs = (word[at : at + 2] for at in range(max(1, len(word) - 1)))
        return tuple(pair for pair in pairs if pair not in STOP_WORDS)
    if len(word) > LONGEST_WORD:
        return ()
    parts = [part.casefold() for part in PART.findall(word)]
    if len(parts) > 1:
        parts.append("".join(parts))
    with _stemming:
        return tuple(_stemmer.stemWords([part for part in parts if part not in STOP_WORDS]))
