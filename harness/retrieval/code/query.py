"""Reads a message for what it says about code: its terms, the names and paths in it, and the kind of file it wants."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from harness.records.text import well_formed
from harness.retrieval.text import STOP_WORDS, UNSPACED_WORD, terms, words

LONGEST = 12_000  # characters, half from each end
LONGEST_HEADLINE = 400
SHORT_MESSAGE = 300  # all of it is the headline

_CONVERSATION = """
hi hello hey morning afternoon evening night bye goodbye cheers thanks thank thx ty sorry welcome ok okay k yes yeah yep
yup nope nah sure fine good great nice cool perfect awesome excellent lovely brilliant amazing wow oh ah hmm lol haha
right alright correct exactly indeed agree approve lgtm sounds looks seems sense go going ahead proceed continue carry
keep finish rest remaining done make made change changes apply fix try again retry undo revert stop wait hold never mind
leave let lets now next first second last one two both other option approach plan idea way work works worked job well
really much lot all everything anything something nothing thing things else still yet already today instead think know
see got get want need like love help tell say said suggest suggested propose mean understand explain up out off over
back ready quite pretty actually maybe d m best better bit little wrong
"""
CONVERSATION = frozenset(terms(_CONVERSATION))
CHINESE_CONVERSATION = re.compile(
    "你好|您好|早上好|晚上好|谢谢|多谢|感谢|辛苦|再见|好的|可以|没问题|不错|很好|明白|知道|收到|继续|开始|同意|这样|那样|剩下|其余"
    "|完成|做完|改完|就按|按照|你说|麻烦|帮我|一下|等等|不用|不要|是的|没错|看起来|[好行对嗯哦啊吧呢吗了的请就把做改你我这那也都太很]"
)
URL_HEAD = re.compile(r"https?://[^/\s]+|(?s:<!--.{0,1500}?-->)")
PATH_LIKE = re.compile(r"(?<![\w./\\-])[\w-]*(?:[./\\]+[\w-]+)+", re.ASCII)
IDENTIFIER = re.compile(r"(`?)\b([A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*)(\(?)", re.ASCII)
CODE_LIKE = re.compile(r"_|\.|[a-z][A-Z]|[A-Z]{2}[a-z]")
PYTHON_FRAME = re.compile(r'File "([^"\n]+)", line \d+')
OTHER_FRAME = re.compile(r"^\s+at (?:[^(\n]*\()?([^\s():]+):\d+", re.MULTILINE)
ASKS_FOR = {
    "test": r"\b(tests? (for|of|that|covering|file)|(which|what|where|add|write|fix|update|find)( \w+){0,3} tests?"
    r"|(unit|failing) tests?)\b|测试",
    "docs": r"\b(readme|changelog|(docs?|documentation|guide) (for|on|about)|(the|our) (docs|documentation))\b|文档",
    "config": r"\b(config(uration)? file|settings file|dockerfile|makefile|workflow file)\b|配置文件",
    "style": r"\b(s?css|style ?sheets?)\b|样式",
    "example": r"\b(examples?|demo) (of|for)\b|示例",
}


@dataclass(frozen=True)
class Passage:
    terms: Counter[str]
    names: set[str]  # in lower case; written like code, such as `save`, save() or bulk_create
    paths: set[str]  # anything with dots or slashes


@dataclass(frozen=True)
class Query:
    headline: Passage
    prose: Passage  # the lines that someone wrote, unlike code and logs
    whole: Passage
    words: set[str]  # of the headline, in lower case
    frames: list[str]  # the paths in stack traces, innermost first
    wanted_tags: set[str]
    gist: str  # what is embedded


def read_query(message: str) -> Query:
    text = well_formed(message.strip())
    if len(text) > LONGEST:
        text = f"{text[: LONGEST // 2]}\n{text[-LONGEST // 2 :]}"
    text = URL_HEAD.sub(" ", text).strip()
    headline = text if len(text) <= SHORT_MESSAGE else text.partition("\n")[0][:LONGEST_HEADLINE]
    prose = "\n".join([headline, *filter(_is_prose, text[len(headline) :].split("\n"))])
    return Query(
        _passage(headline),
        _passage(prose),
        _passage(text),
        {word.lower() for word in words(headline)} - STOP_WORDS,
        PYTHON_FRAME.findall(text)[::-1] + OTHER_FRAME.findall(text),
        {tag for tag, pattern in ASKS_FOR.items() if re.search(pattern, headline, re.IGNORECASE)},
        prose[:LONGEST_HEADLINE],
    )


def is_small_talk(message: str) -> bool:
    """True if the message has only words that keep a conversation going."""
    return len(message) < LONGEST and CONVERSATION.issuperset(terms(CHINESE_CONVERSATION.sub(" ", message)))


def _passage(text: str) -> Passage:
    names: set[str] = set()
    for quoted, name, called in set(IDENTIFIER.findall(text)):
        if quoted or called or CODE_LIKE.search(name):
            parts = name.lower().split(".")
            names.update(parts, map(".".join, pairwise(parts)))
    return Passage(Counter(terms(text)), names, set(PATH_LIKE.findall(text)))


def _is_prose(line: str) -> bool:
    spaced = line.lower().split()
    return sum(word in STOP_WORDS for word in spaced) >= max(2, len(spaced) / 5) or bool(UNSPACED_WORD.search(line))
