"""Tells the user's own sentences from what they pasted. When in doubt, a line is theirs."""

import itertools
import re
from collections import Counter
from functools import lru_cache

from harness.context import cues

LOGGED = re.compile(
    r"\s*(?:\W?\d{2,4}[-/:]\d\d[-/:]\d\d|\W?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|CRITICAL)\b"
    r"|[A-Z][a-z]{2} +\d+ \d\d:|File \"|at [\w.$<>]+ ?\(|Traceback \(|E {2,}|\$ |@@ |npm (?:ERR|WARN)"
    r"|[^\s:]+:\d+(?::\d+)?:|[^\s:]+\.\w+::\w|[\w.]+(?:Error|Exception|Warning):|\{\"|(?:error|warning)(?:\[\w+\])?:)"
)
CODE = re.compile(r"(?: {4}|\t|\s*(?:#|//|/\*|\*/|[<{}\])@]|(?:def|class|import|func|fn|const) \w|from \S+ import))")
LISTED = re.compile(r"\s*(?:[-*•]|\d+[.)、])\s*\S")
WORD = re.compile(r"\W?[^\W\d_]+(?:[-'’][^\W\d_]+)*\W{0,2}")
OTHER_SCRIPT = re.compile(r"[\u0590-\u1cff\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]{2}")  # where WORD cannot tell
SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\d\.)[ \t]+(?=\S)|(?<=[。！？])|(?<=\n)")
FENCED = re.compile(r"^ {0,3}(`{3,}|~{3,}).*?(?:^ {0,3}\1[^\n]*|\Z)", re.MULTILINE | re.DOTALL)

LEAST_BULK = 1000  # characters; a shorter paste is not worth the risk of misjudging it
REPEATS = 8
MOST_STRAYS = 12


@lru_cache(maxsize=256)
def stretches(text: str) -> tuple[tuple[str, bool], ...]:
    """`text` in order, as (stretch, whether it is pasted bulk)."""
    found: list[tuple[str, bool]] = []
    for pasted, run in itertools.groupby(_lines(text), key=lambda pair: pair[1]):
        stretch = "".join(line for line, _ in run)
        found.append((stretch, pasted and len(stretch) >= LEAST_BULK))
    return tuple(
        ("".join(stretch for stretch, _ in run), bulk) for bulk, run in itertools.groupby(found, key=lambda p: p[1])
    )


@lru_cache(maxsize=64)
def spoken(text: str) -> str:
    """Only what can speak for the user: no logs, code or quotations, however short."""
    lines = _lines(FENCED.sub("", text))
    return "".join(line for line, pasted in lines if not pasted and not line.startswith(">")).strip()


def strays(bulk: str) -> list[int]:
    """The lines of a paste that the user may have typed after all: at its ends, or unlike the rest and like a rule."""
    lines = bulk.split("\n")
    shapes, ends = Counter(map(shape, lines)), (0, len(lines) - 1)
    found = [n for n in dict.fromkeys(ends) if cues.may_be_rule(lines[n]) or not LOGGED.match(lines[n])]
    rare = [n for n, line in enumerate(lines) if n not in ends and shapes[shape(line)] < 3]
    plain = (n for n in rare if cues.reads_as_rule(lines[n]))
    likely = (n for n in rare if not LOGGED.match(lines[n]) and cues.may_be_rule(lines[n]))
    return [*found, *itertools.islice(plain, MOST_STRAYS), *itertools.islice(likely, MOST_STRAYS)]


def pieces(text: str) -> list[str]:
    """Sentences and lines, which join up to `text` again."""
    cuts = [0, *(end.end() for end in SENTENCE_END.finditer(text)), len(text)]
    return [text[start:end] for start, end in itertools.pairwise(cuts) if start < end]


def sentences(text: str) -> list[str]:
    return [piece.strip() for piece in pieces(text) if piece.strip()]


def shape(line: str) -> str:
    return re.sub(r"\S*(?:\d|\w[./_]\w)\S*", "0", line[:200].strip())


def _lines(text: str) -> list[tuple[str, bool]]:
    lines = text.splitlines(keepends=True)
    shapes = Counter(map(shape, lines))
    judged: list[tuple[str, bool]] = []
    for number, line in enumerate(lines):
        if not line.strip():
            pasted = bool(judged and judged[-1][1])
        elif LOGGED.match(line):
            pasted = True
        elif not "".join(lines[max(number - 1, 0) : number] + lines[number + 1 : number + 2]).strip():
            pasted = len(line) > LEAST_BULK and not _reads_as_prose(line) and not cues.kind_of(line)
        elif CODE.match(line) and not LISTED.match(line):
            pasted = not (line.strip()[0].isalpha() and cues.kind_of(line) and _reads_as_prose(line))
        elif LISTED.match(line) or cues.reads_as_rule(line):
            pasted = False
        else:
            pasted = not _reads_as_prose(line) or (shapes[shape(line)] >= REPEATS and not cues.may_be_rule(line))
        judged.append((line, pasted))
    return judged


def _reads_as_prose(line: str) -> bool:
    words = re.sub(r"`[^`]*`", "it", line[:2000]).split()
    if line.rstrip().endswith(("{", "(", ");")):
        return False
    return bool(OTHER_SCRIPT.search(line)) or 2 * sum(bool(WORD.fullmatch(word)) for word in words) >= len(words)
