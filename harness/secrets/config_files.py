"""Finds the passwords in a file of settings. There a value is not code, so less is asked of it than in any text."""

import re
import string
from collections.abc import Iterator

from harness.secrets import assignments, formats
from harness.secrets.file_kinds import is_named_for_a_secret
from harness.secrets.values import is_ordinary, is_secret_setting, is_stand_in, looks_generated, meets_password_rules

PROGRAM_ENDINGS = (".py", ".php", ".exs")
# Kubernetes gives the value on the line after the name, and a long one often follows `>-` or an open bracket.
VALUE_ON_NEXT_LINE = re.compile(r"[\"']?,?\n[ \t]*+\"?value\"?:| ?[=:] (?:[>|]-?|\()\n[ \t]*+")


def passwords(file_name: str, text: str) -> Iterator[str]:
    if is_named_for_a_secret(file_name) and len(text.split()) == 1:
        text = f"{file_name.removesuffix('.txt')}={text.strip()}"
    text = VALUE_ON_NEXT_LINE.sub(": ", text)
    values = [text[start:end] for start, end in assignments.passwords(text)]
    for _, value, is_quoted in assignments.find(text):
        may_be_code = file_name.endswith(PROGRAM_ENDINGS) and not is_quoted
        if not may_be_code and _is_made_up(value):
            values.append(value)
    values += filter(looks_generated, (text[start:end] for start, end in formats.url_passwords(text)))
    # A token is found by its shape wherever it is, and is often a fixture.
    yield from (value for value in values if is_secret_setting("password", value) and not formats.TOKEN.match(value))


def _is_made_up(value: str) -> bool:
    """`password123` is not: the tests of a project use it too."""
    if is_stand_in(value.rstrip(string.digits)) and not value.isdigit():
        return False
    has_digit = any(map(str.isdigit, value))
    return looks_generated(value) or meets_password_rules(value) or (has_digit and not is_ordinary(value))
