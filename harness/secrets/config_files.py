"""Finds the passwords in a file of settings. There a value is not code, so less is asked of it than in any text."""

import re
import string
from collections.abc import Iterator

from harness.secrets import assignments, formats
from harness.secrets.file_kinds import is_named_for_a_secret
from harness.secrets.names import is_secret_name, mentions_secret
from harness.secrets.values import (
    is_jumbled,
    is_ordinary,
    is_secret_setting,
    is_stand_in,
    looks_generated,
    meets_password_rules,
)

PROGRAM_ENDINGS = (".py", ".php", ".exs")
# Kubernetes gives the value on the line after the name, and a long one often follows `>-` or an open bracket.
VALUE_ON_NEXT_LINE = re.compile(r"[\"']?,?\n[ \t]*+\"?value\"?:| ?[=:] (?:[>|]-?|\()\n[ \t]*+")
WHOLE_LINE = re.compile(
    r"""(?m)^[ \t-]*+"?(?P<name>[\w.-]++)"?[ \t]*+[=:][ \t]*+"""
    r"""(?P<quote>["']?+)(?P<value>(?![$<{\[(])\S{8,300}?)(?P=quote),?(?: +#.*)?$"""
)
SHORTEST_UNDER_DOUBTFUL_NAME = 12


def passwords(file_name: str, text: str) -> Iterator[str]:
    if is_named_for_a_secret(file_name) and len(text.split()) == 1:
        text = f"{file_name.removesuffix('.txt')}={text.strip()}"
    text = VALUE_ON_NEXT_LINE.sub(": ", text)
    values = [text[start:end] for start, end in assignments.passwords(text)]
    for _, value, is_quoted in assignments.find(text):
        may_be_code = file_name.endswith(PROGRAM_ENDINGS) and not is_quoted
        if not may_be_code and _is_made_up(value):
            values.append(value)
    if not file_name.endswith(PROGRAM_ENDINGS):
        values += _jumbled_lines(text)
    values += filter(looks_generated, (text[start:end] for start, end in formats.url_passwords(text)))
    # A token is found by its shape wherever it is, and is often a fixture.
    yield from (value for value in values if is_secret_setting("password", value) and not formats.TOKEN.match(value))


def _jumbled_lines(text: str) -> Iterator[str]:
    """Where a setting has a line to itself, its value may hold quotes, and its name may be as vague as `key`."""
    for line in WHOLE_LINE.finditer(text):
        name, value = line.group("name", "value")
        is_named = is_secret_name(name) or (mentions_secret(name) and len(value) >= SHORTEST_UNDER_DOUBTFUL_NAME)
        if is_named and assignments.is_literal(value) and is_jumbled(value) and looks_generated(value):
            yield value


def _is_made_up(value: str) -> bool:
    """`password123` is not: the tests of a project use it too."""
    if is_stand_in(value.rstrip(string.digits)) and not value.isdigit():
        return False
    has_digit = any(map(str.isdigit, value))
    return looks_generated(value) or meets_password_rules(value) or (has_digit and not is_ordinary(value))
