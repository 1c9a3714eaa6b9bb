"""Pins that a user asks for in plain words, in English or Chinese."""

import re
from collections.abc import Iterator

from harness.context import speech

# The words must be about our context, or about the file: "add the user to the context" and "pin numpy in
# requirements.txt" ask for changes to code. A model can pin for any other wording, with the user's quote.
CODE = r"(?:\w\.\w+|\d|/)`?"
ASKS = re.compile(
    r"\b(?:as|for|in|into|to) (?:your |task )*context\b(?![.(]\w)"
    rf"|(?:\bas|{CODE} (?:in|into|to)) the (?:task )?context\b"
    r"|\bpin (?:the )?(?:files? |folder |lines? |function |class |method |`\w+(?:\(\))?` (?:function|class|method)"
    rf"|[`@]?[\w./-]*(?:\.[A-Za-z]|/))"
    rf"|(?:作为|当作|加入|放入|放进|加到).{{0,12}}上下文|钉住|固定\s*[\w./-]+\.\w|{CODE}\s*行?固定",
    re.IGNORECASE | re.ASCII,
)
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
LINKING_WORDS = ("of", "in", "from")


def declared_pins(message: str) -> Iterator[str]:
    """Targets as `/pin` takes them."""
    for sentence in speech.sentences(speech.spoken(message)):
        if len(sentence) <= 2000 and ASKS.search(sentence) and not DECLINES.search(sentence):
            yield from _targets(sentence)


def _targets(sentence: str) -> Iterator[str]:
    files = list(FILE.finditer(sentence))
    if not files:
        return
    parts: dict[str, list[str]] = {file[0]: [] for file in files}
    for found in (*LINES.finditer(sentence), *SYMBOL.finditer(sentence)):
        part = "-".join(filter(None, found.groups()))
        if part not in LINKING_WORDS:
            nearest = min(files, key=lambda file: _distance(file, found, sentence))
            parts[nearest[0]].append(part)
    for path, own in parts.items():
        yield from [f"{path}:{part}" for part in own] or [path]


def _distance(file: re.Match[str], part: re.Match[str], sentence: str) -> int:
    """In "lines 1-9 of b.py", the lines belong to the file after them, even when another stands closer before."""
    if sentence[part.end() : file.start()].strip(" `") in LINKING_WORDS:
        return -1
    return max(file.start() - part.end(), part.start() - file.end())
