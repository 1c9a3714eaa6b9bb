"""What is known while a command's tree is walked, and the reading of its words."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from harness.records.text import clip
from harness.workspace.shell_policy import syntax
from harness.workspace.shell_policy.calls import Findings
from harness.workspace.shell_policy.syntax import text_of
from harness.workspace.shell_policy.verdict import QUOTED_CHARS, TooComplex
from harness.workspace.shell_policy.words import UNKNOWN, expand

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_STEPS = 20_000  # statements and arguments, with wildcards and loops expanded
WORD_CHARS_PER_STEP = 64  # a long word counts as several steps
UNCLEAR = "has syntax that cannot be judged with certainty"
SEQUENCES = {"program", "do_group", "compound_statement", "subshell", *syntax.SUBSTITUTIONS}

Folders = frozenset[str]  # every folder that the shell may be in; "/" when it is unknown


class After(NamedTuple):
    """Where the shell may be after a statement, by whether it succeeded."""

    success: Folders
    failure: Folders

    @property
    def either(self) -> Folders:
        return self.success | self.failure


class Walker(ABC):
    """The state of a walk and its handling of words. walk.py adds statements; redirects.py needs only this part."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.source = b""
        self.variables = {"HOME": os.environ.get("HOME", UNKNOWN)}
        self.depth = self.steps = 0
        self.listing: tuple[int, list[str]] | None = None  # where a command that lists files ended, and its folders

    @abstractmethod
    def statement(self, node: "Node", folders: Folders, redirects: Sequence["Node"] = ()) -> After:
        """Judges a statement that starts in one of `folders`."""

    def search(self, node: "Node", folders: Folders) -> None:
        """Inside syntax that asks anyway, looks for destructive commands."""
        waiting = node.named_children[::-1]
        while waiting:
            each = waiting.pop()
            if each.type in ("command", "list", "redirected_statement", *SEQUENCES):
                folders |= self.statement(each, folders).either
            else:
                waiting += each.named_children[::-1]

    def word(self, node: "Node", folders: Folders) -> str:
        """Judges the commands inside a word, and returns the word without them."""
        substitutions = syntax.substitutions_in(node)
        for each in substitutions:
            self.statement(each, folders)
        source = syntax.without(node, substitutions, self.source)
        self.require(bool(syntax.SOUND_WORD.fullmatch(source)), node)
        return source

    def expanded(self, sources: Sequence[str], folder: str) -> list[str]:
        words = []
        for source in sources:
            expansion = expand(source, folder, self.variables)
            self.spend(len(expansion) + len(source) // WORD_CHARS_PER_STEP)
            words += expansion
        return words

    def require(self, certain: bool, node: "Node") -> None:
        """Asks about the node unless the shell is `certain` to read it as the parser does."""
        if not certain:
            self.findings.ask(clip(text_of(node), QUOTED_CHARS), UNCLEAR)

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise TooComplex(f"has more than {MAX_STEPS:,} parts and arguments")
