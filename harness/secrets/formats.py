"""Finds secrets by their shape alone. Each rule looks at one line, except the one for private keys.

The caller blanks what it has already found with NULs, so no rule may match a NUL.
"""

import re
import string
from collections.abc import Iterator
from typing import NamedTuple

from harness.secrets.names import mentions_secret
from harness.secrets.values import is_secret_setting, is_stand_in, looks_random

Span = tuple[int, int]

TOKEN = re.compile(
    r"""(?:
      gh[pousr]_[A-Za-z0-9]{30} | github_pat_\w{30} | gl(?:pat|rt|dt|ptt)-[\w-]{20}      # GitHub, GitLab
    | sk-(?:ant|proj|or|svcacct|admin)-[\w-]{20} | sk-(?=[a-z-]{0,40}[A-Z0-9]|[a-z]{20})[\w-]{20}  # model providers
    | gsk_[A-Za-z0-9]{40} | xai-[A-Za-z0-9]{40} | pplx-[A-Za-z0-9]{40} | hf_[A-Za-z0-9]{30} | r8_[A-Za-z0-9]{30}
    | nvapi-[\w-]{40}
    | AKIA[A-Z0-9]{16}(?![A-Za-z0-9+/]) | ASIA[A-Z0-9]{16}(?![A-Za-z0-9+/])              # AWS
    | AIza[\w-]{30} | ya29\.[\w.-]{30} | GOCSPX-[\w-]{20}                                # Google
    | xox[abeoprs]-\d[\w-]{12} | xapp-\d[\w-]{20} | hooks\.slack\.com/services/T\w{6,14}/B\w{6,14}/\w{20}
    | sk_(?:live|test)_[A-Za-z0-9]{16} | rk_(?:live|test)_[A-Za-z0-9]{16} | whsec_[A-Za-z0-9+/]{24}  # Stripe
    | npm_[A-Za-z0-9]{30} | pypi-Ag[\w-]{40} | dckr_pat_[\w-]{20} | rubygems_[a-f0-9]{40}
    | SG\.[\w-]{20,24}\.[\w-]{30} | shp(?:at|ca|pa|ss)_[a-f0-9]{32} | do[opr]_v1_[a-f0-9]{60} | dapi[a-f0-9]{32}
    | hvs\.[\w-]{24} | lin_api_\w{30} | ntn_[A-Za-z0-9]{40} | sbp_[a-f0-9]{40} | sb_secret_[\w-]{20}
    | AGE-SECRET-KEY-1[A-Z0-9]{50}
    # JSON Web Tokens
    | eyJ(?:(?<![A-Za-z0-9]eyJ)|(?<=[\\%].eyJ)|(?<=%..eyJ))[\w-]{10,1000}+\.eyJ[\w-]{6,16000}+\.[\w-]{10}
    )""",
    re.VERBOSE | re.ASCII,
)
TOKEN_TAIL = re.compile(r"(?:\w|-(?!----))*+", re.ASCII)
WORD_START = re.compile(r"(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\dm)")  # also after \n, %3D and a colour
FILLED_IN = re.compile(r"(?i)x{12}|0{16}|your[-_]|[-_]here$")
# The value ends a secret's name or an authorization scheme: `api_key = "…"`, `Bearer …`.
LONG_VALUE = re.compile(r"(?::-|[=: ])[ \t]{0,40}+[bru]?\\?[\"'`]?([A-Za-z0-9+/_-]{20,}+={0,2})(?![\w(\[]|\.\w)")
NAME_BEFORE = re.compile(r"(?<![\w-])([\w-]++)\\?[\"']?\]?[ \t]*+(?::=|=>|[=:])[ \t]*+$|\b(?:Bearer|Basic) $")
# `DB_PASSWORD=…`, as `env` or an old version of a .env file shows it.
VARIABLE_VALUE = re.compile(r"=(?<=[A-Z]=)(?:\"([^\s\"\0]{8,200})\"|'([^\s'\0]{8,200})'|([^\s\"'\0]{8,200}+)(?!\S))")
VARIABLE_NAME = re.compile(r"(?<!\w)[A-Z][A-Z0-9_]*+$")
CODE_PUNCTUATION = re.compile(r"[(){}\[\]<>`\\]|^[$%=]|[,;]$")
URL_PASSWORD = re.compile(r"://[^\s:/\"'<>\[]{0,200}+:([^\s/\"'`\0]{1,256}|[\w+/=-]{8,256}(?<!/))@(?=[\w\[$%{<\0])")
NAME_REACH = 80  # how many characters before a value are searched for its name
PORT_THEN_MORE = re.compile(r"(?:\d+|port)[/?#,]")

KEY_BEGIN = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
KEY_BODY = re.compile(r"[A-Za-z0-9+/=]{32,}+(?:(?:\\{1,2}[rn]| )++[A-Za-z0-9+/=]++)*+")
KEY_LAST_LINE = re.compile(r"(?:\S{0,200}[:-]|\s*+\d++\s)?[^\w/]{0,80}?([A-Za-z0-9+/=]{4,32})(?:\\[rn])*+[^\w\0]*+")
KEY_GAP = 6  # lines without key material, such as headers, that may follow BEGIN

# Tokens hold a long run of these characters, and few lines of code do. Only those lines meet the slower rules.
RUN_TABLE = bytes(ord("a") if chr(c) in string.ascii_letters + string.digits + "_-+/" else ord(" ") for c in range(256))
RUN = b"a" * 20


class KeyState(NamedTuple):
    """How far a private key has got at the end of some text."""

    lines_left: int = 0
    has_body: bool = False


def lines_with_long_runs(text: str) -> Iterator[Span]:
    shape = text.encode("ascii", "replace").translate(RUN_TABLE)
    end = 0
    while (found := shape.find(RUN, end)) >= 0:
        start, end = text.rfind("\n", 0, found) + 1, _line_end(text, found)
        yield start, end


def tokens(text: str, start: int, end: int) -> Iterator[Span]:
    """Tokens of known formats, and random values with a secret's name, in one line."""
    position = start
    while found := TOKEN.search(text, position, end):
        position = found.start() + 1
        if not WORD_START.match(text, found.start()):
            continue
        tail = TOKEN_TAIL.match(text, found.end())
        assert tail  # it may be empty
        position = tail.end()
        if not FILLED_IN.search(text, found.start(), position) or looks_random(found[0]):
            yield found.start(), position
    for found in LONG_VALUE.finditer(text, start, end):
        before = NAME_BEFORE.search(text, max(start, found.start() - NAME_REACH), found.start() + 1)
        named = before and (not before[1] or (mentions_secret(before[1]) and before[1] != "key"))  # not a map's key
        if named and looks_random(found[1]):
            yield found.span(1)


def variables(text: str) -> Iterator[Span]:
    for found in VARIABLE_VALUE.finditer(text):
        group = found.lastindex or 0
        value = found[group]
        name = VARIABLE_NAME.search(text, max(0, found.start() - NAME_REACH), found.start())
        plain = not any(map(str.isdigit, value)) or value.isdigit() or CODE_PUNCTUATION.search(value)
        if name and not plain and is_secret_setting(name[0], value) and not FILLED_IN.search(value):
            yield found.span(group)


def url_passwords(text: str) -> Iterator[Span]:
    for found in URL_PASSWORD.finditer(text):
        if not is_stand_in(found[1]) and not PORT_THEN_MORE.match(found[1]):
            yield found.span(1)


def private_keys(text: str, state: KeyState) -> tuple[list[Span], KeyState]:
    """The key material after a BEGIN line, whether it is bare, quoted, escaped, numbered or cut short."""
    spans: list[Span] = []
    lines_left, has_body = state
    position = line_end = 0
    while position < len(text):
        if not lines_left:
            begin = KEY_BEGIN.search(text, position)
            if not begin:
                break
            position, lines_left, has_body = begin.end(), KEY_GAP, False
        if line_end <= position:
            line_end = _line_end(text, position)
        marker = text.find("-----", position, line_end)
        end = marker if marker >= 0 else line_end
        found = [body.span() for body in KEY_BODY.finditer(text, position, end)]
        if not found and has_body:
            found = _short_last_line(text, position, end)
        spans += found
        if marker >= 0:
            position, lines_left, has_body = marker, 0, False
            continue
        has_body = bool(found) or text.find("\0", position, end) >= 0
        lines_left = KEY_GAP if has_body else lines_left - 1
        position = end + 1
    return spans, KeyState(lines_left, has_body)


def _short_last_line(text: str, start: int, end: int) -> list[Span]:
    """The end of a key's body, if the line is one. Base64 comes in fours; a leading + may belong to a diff."""
    last = KEY_LAST_LINE.fullmatch(text, start, end)
    if last and (len(last[1]) % 4 == 0 or len(last[1].lstrip("+")) % 4 == 0):
        return [last.span(1)]
    return []


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return end if end >= 0 else len(text)
