"""What the judge finds."""

from dataclasses import dataclass, field
from typing import NamedTuple

QUOTED_CHARS = 200  # of a path or a command that a verdict quotes


@dataclass(frozen=True, slots=True)
class CommandPart:
    text: str  # as it stands in the command
    reason: str  # completes a sentence that starts with the text
    rule: str | None = None  # the prefix to offer for "allow always", if one is safe


@dataclass(slots=True)
class Verdict:
    read_only: bool = True  # every part only reads, and only inside the project
    asks: list[CommandPart] = field(default_factory=list)  # neither read-only nor covered by an allow rule
    destructive: list[CommandPart] = field(default_factory=list)  # to be asked about despite any allow rule


class Objection(NamedTuple):
    """Something that an allow rule for the program does not cover, unless the rule spells out `word`."""

    reason: str
    word: str | None = None


@dataclass(slots=True)
class Use:
    """What one call of a program does."""

    only_reads: bool = False
    paths: list[str] = field(default_factory=list)  # surely paths
    others: list[str] = field(default_factory=list)  # perhaps paths
    objections: list[Objection] = field(default_factory=list)
    follows_links: bool = False
    reshapes: bool = False  # prints its input in a form that the secrets filter may not know
    loss: str | None = None  # why it is destructive


class TooComplex(Exception):
    """The command is past a limit, so nothing can be said for it."""
