"""Pins that a user asks for in plain words, in English or Chinese."""

import re
from collections.abc import Iterator

from harness.context import speech

ASKS = re.compile(r"\b(?:as|for|in|into|to) (?:the |your |task )*context\b|\bpin\b|上下文|固定|钉住", re.IGNORECASE)
DECLINES = re.compile(r"\b(?:not|don['’]?t|never|stop|unpin|remove)\b|不要|不用|别|取消|移除", re.IGNORECASE)
FILE = re.compile(r"(?<![\w./@-])[\w./-]*\w\.[A-Za-z]\w{0,7}(?![\w/])|(?<![\w./@-])[\w./-]+/(?!\w)", re.ASCII)
TO = r"\s*行?\s*(?:[-–—~～]|to|through|到|至)\s*第?\s*"
LINES = re.compile(
    rf"(?:\blines?\s+|[:#]L?|\bL|第\s*)(\d{{1,9}})(?:{TO}L?(\d{{1,9}}))?|(\d{{1,9}}){TO}(\d{{1,9}})\s*行",
    re.IGNORECASE | re.ASCII,
)
SYMBOL = re.compile(
    r"`([A-Za-z_]\w*)(?:\(\))?`|\b(?:function|class|method) ([A-Za-z_]\w*)|(\w+) ?(?:函数|方法|类)", re.ASCII
)


def declared_pins(message: str) -> Iterator[str]:
    """Targets as `/pin` takes them."""
    for sentence in speech.sentences(speech.spoken(message)):
        if len(sentence) > 2000 or not ASKS.search(sentence) or DECLINES.search(sentence):
            continue
        files = list(FILE.finditer(sentence))
        parts: dict[str, list[str]] = {file[0]: [] for file in files}
        for found in (*LINES.finditer(sentence), *SYMBOL.finditer(sentence)) if files else ():
            part = "-".join(filter(None, found.groups()))
            if part not in ("in", "of", "from"):
                nearest = min(files, key=lambda file: _distance(file, found, sentence))
                parts[nearest[0]].append(part)
        for path, own in parts.items():
            yield from [f"{path}:{part}" for part in own] or [path]


def _distance(file: re.Match[str], part: re.Match[str], sentence: str) -> int:
    """ "lines 1-9 of b.py" belongs to the file after it, even when another stands closer before."""
    between = sentence[part.end() : file.start()].strip(" `") if file.start() >= part.end() else None
    return -1 if between in ("of", "in", "from") else max(file.start() - part.end(), part.start() - file.end())
