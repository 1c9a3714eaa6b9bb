"""Tells the files that git brought with another commit from those that a command changed itself."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.workspace.repository import ask_git, repository_of

UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD")


class Move(NamedTuple):
    old: str
    new: str
    action: str  # as in the reflog: "checkout: moving from…", "commit: …"


class GitMoves:
    """Watches one command, through what it adds to HEAD's reflog. Paths are relative to the project."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._repository = repository_of(root)
        self._logged_bytes = 0
        if self._repository:
            with suppress(OSError):
                self._logged_bytes = (self._repository.own / "logs/HEAD").stat().st_size

    def brought(self) -> set[str]:
        """Those that came with a switch, a merge or the like, and are still as git left them."""
        if not self._repository:
            return set()
        brought, committed = set(), set()
        for move in self._moves():
            if move.action.startswith("commit"):
                committed |= self._differing(move.old, move.new)
            else:
                brought |= self._differing(move.old, move.new)
        for name in UNFINISHED:
            if (self._repository.own / name).exists():
                brought |= self._differing("HEAD", name)
        if not brought:
            return set()
        edited = self._differing() - self._differing("--diff-filter=U")
        return brought - committed - edited

    def switched(self) -> set[str]:
        """Those that the command's switches had to change, if it moved HEAD in no other way."""
        moves = self._moves()
        if not moves or not all(move.action.startswith("checkout:") for move in moves):
            return set()
        return self._differing(moves[0].old, moves[-1].new)

    def finish_switch(self, paths: list[str]) -> None:
        """Where git cannot write a file it switches all the same, and the next commit would revert that file."""
        in_index = set(ask_git(self._root, "ls-files", "-z"))
        ask_git(self._root, "checkout-index", "--force", "-u", "--", *in_index.intersection(paths))
        for path in set(paths) - in_index:
            with suppress(OSError):
                (self._root / path).unlink()

    def _moves(self) -> list[Move]:
        if not self._repository:
            return []
        moves = []
        with suppress(OSError, ValueError), (self._repository.own / "logs/HEAD").open("rb") as log:
            log.seek(self._logged_bytes)
            for line in map(os.fsdecode, log):
                old, new, rest = line.split(" ", 2)
                moves.append(Move(old, new, rest.partition("\t")[2]))
        return moves

    def _differing(self, *arguments: str) -> set[str]:
        return set(ask_git(self._root, "diff", "--name-only", "--no-renames", "--relative", "-z", *arguments, "--"))
