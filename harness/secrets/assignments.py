"""Finds a password that is given to a secret's name, in any syntax. Like `formats`, it looks at one line at a time."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness.secrets.formats import FILLED_IN, NAME_REACH, Span
from harness.secrets.names import is_secret_name
from harness.secrets.values import (
    PATH_OR_ADDRESS,
    is_jumbled,
    is_stand_in,
    looks_generated,
    meets_password_rules,
)

# What lies between a name and its value, or the value to fall back on.
BETWEEN = r"""(?:
      \\?["']?\]?[ \t]{0,40}+(?::=|=>|:-(?![ ])|[=:])[ \t]{0,40}+     # name = value, "name": value, ${NAME:-value}
    | ["'][ ]?,[ ]?(?:default[ ]?=[ ]?)?(?=["'])                      # get("NAME", "value")
    | ["']?[\])]?[ ](?:\|\||\?\?|or|\{)[ ](?=["'])                    # env.NAME || "value"
    | "[ ]value=(?=") | >                                             # XML
    | [ ]                                                             # --password value
    )"""
VALUE = r"""(?:
      [bru]?(?P<quote>\\?["'])(?P<quoted>(?:(?!(?P=quote))[^\s\0]){8,300}+)(?P=quote)
    | (?P<bare>[^\s\0"'`\\]{8,300}+)(?=[\s"'`\\]|\Z)
    )"""
# One search for each stem, as a search for plain text is many times quicker than one for alternatives.
AFTER_STEMS = [
    re.compile(rf"{stem}(?=[\w-]{{0,30}}+(?P<between>{BETWEEN}){VALUE})".encode(), re.VERBOSE)
    for stem in ("pass", "pw", "secret", "token", "key", "credential", "masterauth")
]
NEEDS_NO_SIGN = re.compile(r"^--|(?:pass|password|PASSWORD|masterauth)$")  # a flag, Redis, .netrc, SQL
NAME_AT_END = re.compile(r"(?<![\w.-])[\w.-]++\Z")
NAME_THEN_BETWEEN = re.compile(rf"(?<![\w-])(?P<name>[\w-]++)(?P<between>{BETWEEN})(?:\\?[\"'])?\Z", re.VERBOSE)
GOES_ON = re.compile(r"[(\[/]|[.-]\w")
FIELD_END = re.compile(r";(?:\w+=|\w*$)|&\w{3,}=|</|,$|,\w{3,}[=:]")  # in a connection string, a query or a list
# An expression, a template or a pattern stands where the value would.
COMPUTED = re.compile(
    r"\$\{\w+[:}]|\$\([a-z]+|\{\{|[#$]?\{[\w.]*\}|<%|%\(\w+\)s|a-z|A-Z|0-9|\\[dwsxu]|^ENC[(\[]|^<\w+>"
)
PASSWORD_SYMBOL = re.compile(r"[!@#$%^&*?~+]")
IDENTIFIER = re.compile(r"\w*_\w*|\w{,11}|\w*[A-Z][a-z]{4}\w*")  # with an underscore, short, or with a capitalised word
OPERATOR = re.compile(r"[()\[\]{}<>,;?|]|^[=!]|==.|\w[.:=][\w!$]|^[$@:]?[A-Za-z_]+[+*-]\d$")


class Assignment(NamedTuple):
    span: Span
    value: str
    is_quoted: bool


def passwords(text: str) -> Iterator[Span]:
    """In text of unknown kind, where the same shape may be code."""
    for span, value, is_quoted in find(text):
        is_between_strings = value.startswith((")", ","))
        if _is_code(value) and (is_between_strings or not is_quoted):
            continue
        is_identifier = not is_quoted and IDENTIFIER.fullmatch(value) and not is_jumbled(value)
        if (looks_generated(value) and not is_identifier) or (
            meets_password_rules(value) and PASSWORD_SYMBOL.search(value)
        ):
            yield span


def find(text: str) -> Iterator[Assignment]:
    lowered = text.encode("ascii", "replace").lower()  # of the same length
    for pattern in AFTER_STEMS:
        for found in pattern.finditer(lowered):
            name_end = found.start("between")
            name = NAME_AT_END.search(text, max(0, name_end - NAME_REACH), name_end)
            if not name or not is_secret_name(name[0]):
                continue
            is_quoted = bool(found["quoted"])
            start, end = found.span("quoted")
            if not is_quoted:
                start, end = _bare_value(text, name.start(), *found.span("bare"))
            is_prose = found["between"] == b" " and not NEEDS_NO_SIGN.search(name[0])
            if is_literal(text[start:end]) and not is_prose:
                yield Assignment((start, end), text[start:end], is_quoted)


def stands_as_secret(text: str, start: int, end: int) -> bool:
    return is_secret_name(name_of(text, start, end))


def name_of(text: str, start: int, end: int) -> str:
    """The name that this word is given to. It has none if it is code, as in `password = garden.get()`."""
    line_start = max(0, start - NAME_REACH)
    line_start = max(line_start, text.rfind("\n", line_start, start))
    before = NAME_THEN_BETWEEN.search(text, line_start, start)
    if not before or GOES_ON.match(text, end):
        return ""
    if before["between"] == " " and not NEEDS_NO_SIGN.search(before["name"]):
        return ""
    return before["name"]


def _bare_value(text: str, name_start: int, start: int, end: int) -> Span:
    field_end = FIELD_END.search(text, start, end)
    if field_end:
        end = field_end.start()
    if text.endswith("${", 0, name_start) and "}" in text[start:end]:
        end = text.rindex("}", start, end)
    return start, end


def is_literal(value: str) -> bool:
    if is_stand_in(value) or PATH_OR_ADDRESS.fullmatch(value) or FILLED_IN.search(value):
        return False
    return value.isascii() and not COMPUTED.search(value)


def _is_code(value: str) -> bool:
    """Brackets and dots also turn up in generated passwords, but there they do not stand between words."""
    return bool(OPERATOR.search(value)) and not is_jumbled(value)
