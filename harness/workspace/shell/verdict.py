"""What the judge finds."""

from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class Part:
    text: str  # as it stands in the command
    reason: str  # completes a sentence that starts with the text
    rule: str | None = None  # the prefix to offer for "allow always", if one is safe


@dataclass(slots=True)
class Verdict:
    read_only: bool = True  # every part only reads, and only inside the project
    asks: list[Part] = field(default_factory=list)  # neither read-only nor covered by an allow rule
    destructive: list[Part] = field(default_factory=list)  # to be asked about despite any allow rule


class Objection(NamedTuple):
    """Something that an allow rule for the program does not cover, unless the rule spells out `word`."""

    reason: str
    word: str | None = None


class TooComplex(Exception):
    """The command is past a limit, so nothing can be said for it."""
