"""Finds a password that is given to a secret's name, in any syntax. Like `formats`, it looks at one line at a time."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness.secrets.formats import FILLED_IN, NAME_REACH, Span
from harness.secrets.names import is_secret_name
from harness.secrets.values import PATH_OR_ADDRESS, SYMBOL, is_stand_in, looks_generated, meets_password_rules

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
    re.compile(rf"{stem}[\w-]{{0,30}}+(?P<between>{BETWEEN}){VALUE}".encode(), re.VERBOSE)
    for stem in ("pass", "pw", "secret", "token", "key", "credential", "masterauth")
]
NAME_AT_END = re.compile(r"(?<![\w.-])[\w.-]++\Z")
NAME_THEN_BETWEEN = re.compile(rf"(?<![\w-])(?P<name>[\w-]++){BETWEEN}(?:\\?[\"'])?\Z", re.VERBOSE)
GOES_ON = re.compile(r"[(\[/]|[.-]\w")
FIELD_END = re.compile(r";(?:\w+=|\w*$)|&\w{3,}=|</|,$|,\w{3,}[=:]")  # in a connection string, a query or a list
# An expression, a template or a pattern stands where the value would.
COMPUTED = re.compile(r"\$\{\w+[:}]|\$\([a-z]+|\{\{|[#$]?\{[\w.]*\}|<%|%\(\w+\)s|a-z|A-Z|0-9|\\[dwsxu]|^ENC[(\[]")
CODE = re.compile(r"[-+*&!@:$(\[{<]*(?P<name>[A-Za-z_][\w$]*)(?:[(\[<]|(?:[?!]?\.|->|::)[A-Za-z_]|[)\]}>,;:]+$)")
STRAY_SYMBOL = re.compile(r"[#^~@$%]|[a-z]\d+[A-Za-z]{1,2}\d|\d[A-Za-z]{1,2}\d")


class Assignment(NamedTuple):
    span: Span
    value: str
    is_quoted: bool


def passwords(text: str) -> Iterator[Span]:
    """In text of unknown kind, where the same shape may be code."""
    for span, value, is_quoted in find(text):
        if not is_quoted and _is_code(value):
            continue
        if looks_generated(value) or (meets_password_rules(value) and SYMBOL.search(value)):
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
            is_prose = found["between"] == b" " and not name[0].startswith("--") and not name[0].endswith("pass")
            if _is_literal(text[start:end]) and (is_quoted or not is_prose):
                yield Assignment((start, end), text[start:end], is_quoted)


def stands_as_secret(text: str, start: int, end: int) -> bool:
    """Whether this word is given to a secret's name, and is not code, as in `password = garden.get()`."""
    line_start = max(0, start - NAME_REACH)
    line_start = max(line_start, text.rfind("\n", line_start, start))
    before = NAME_THEN_BETWEEN.search(text, line_start, start)
    if not before or not is_secret_name(before["name"]):
        return False
    return not GOES_ON.match(text, end)


def _bare_value(text: str, name_start: int, start: int, end: int) -> Span:
    field_end = FIELD_END.search(text, start, end)
    if field_end:
        end = field_end.start()
    if text.endswith("${", 0, name_start) and "}" in text[start:end]:
        end = text.rindex("}", start, end)
    return start, end


def _is_literal(value: str) -> bool:
    if is_stand_in(value) or PATH_OR_ADDRESS.fullmatch(value) or FILLED_IN.search(value):
        return False
    return value.isascii() and not COMPUTED.search(value)


def _is_code(value: str) -> bool:
    """Brackets and dots also turn up in generated passwords, but there they do not follow a word."""
    code = CODE.match(value)
    if not code or looks_generated(code["name"]):
        return False
    return not STRAY_SYMBOL.search(value, code.end())
