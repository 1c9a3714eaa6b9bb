"""Completes `/` commands and `@` files, folders and symbols, for every front end."""

import asyncio
import heapq
import re
import time
from collections.abc import Iterable, Sequence
from enum import IntEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from harness.agent.intake.attachments import AT, mention_of
from harness.frontend.describe import one_line
from harness.session.protocol import CommandInfo

if TYPE_CHECKING:
    from harness.frontend.engine import AnyEngine

MAX_TARGETS = 30
MAX_SYMBOLS = 8
LISTING_SECONDS = 5  # how long a listing of the project is reused
SMALL_PROJECT_PATHS = 2000  # so few are listed again before anyone notices the wait
LONGEST_FRAGMENT = 300
SLASH_COMMAND = re.compile(r"/([^\s/]*)")
TARGET = r'(?P<target>"[^"\n]*|[^\s"]*)'  # a quoted one may hold spaces
MENTION = re.compile(AT + TARGET + r"\Z")
PIN = re.compile(r"/(?:pin|unpin) +(?!@)" + TARGET)


class Completion(NamedTuple):
    start: int  # `insert` replaces the text from this index to the cursor
    insert: str  # ends in a space, unless it is a folder
    label: str
    detail: str


class Completer:
    def __init__(self, engine: "AnyEngine", extra: Sequence[CommandInfo] = ()) -> None:
        """`extra` holds the commands that only this front end has."""
        self.engine = engine
        self.extra = extra
        self._paths: Names | None = None
        self._listing: asyncio.Task[None] | None = None
        self._listed_at = 0.0

    async def complete(self, text_before_cursor: str) -> list[Completion]:
        """The completions of what is being typed, best first."""
        text = text_before_cursor
        command = SLASH_COMMAND.fullmatch(text)
        if command:
            return self._slash_commands(command[1])
        pin = PIN.fullmatch(text)
        if pin:
            targets = await self._targets(pin.start("target"), pin["target"].removeprefix('"'))
            return [target._replace(insert=target.insert.removeprefix("@")) for target in targets]
        mention = MENTION.search(text, max(0, len(text) - LONGEST_FRAGMENT))
        if mention:
            return await self._targets(mention.start(), mention["target"].removeprefix('"'))
        return []

    def _slash_commands(self, fragment: str) -> list[Completion]:
        known = {command.name: command for command in (*self.engine.commands(), *self.extra)}
        names = list(known)
        if fragment:
            names = Names(names).best(fragment, len(names))
        return [
            Completion(0, f"/{name} ", one_line(f"/{name} {known[name].usage}"), one_line(known[name].summary))
            for name in names
        ]

    async def _targets(self, start: int, fragment: str) -> list[Completion]:
        """Paths that hold the fragment come first, then symbols, then paths that hold only its letters."""
        project_paths = await self._project_paths()
        paths = await asyncio.to_thread(project_paths.best, fragment.removeprefix("./"), MAX_TARGETS)
        symbols = []
        if len(fragment) > 1 and "/" not in fragment:
            symbols = await self.engine.symbol_names(fragment, MAX_SYMBOLS)
        close = [path for path in paths if fragment.lower() in path.lower()][: MAX_TARGETS - len(symbols)]
        kinds = {path: "folder" if path.endswith("/") else "file" for path in paths}
        return [
            Completion(start, _written(target), one_line(target), kinds.get(target, "symbol"))
            for target in list(dict.fromkeys([*close, *symbols, *paths]))[:MAX_TARGETS]
        ]

    async def _project_paths(self) -> "Names":
        """A large project gets its last listing at once, while a newer one is made in the background."""
        if self._listing is None or (self._listing.done() and time.monotonic() - self._listed_at > LISTING_SECONDS):
            self._listing = asyncio.create_task(self._list())
        if self._paths is None or len(self._paths.names) < SMALL_PROJECT_PATHS:
            await asyncio.shield(self._listing)
        assert self._paths is not None
        return self._paths

    async def _list(self) -> None:
        self._paths = await asyncio.to_thread(_files_and_folders, self.engine.root)
        self._listed_at = time.monotonic()


class Names:
    """Fuzzy search: a name matches when it holds the fragment's letters in order."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = sorted(sorted(names), key=len)
        self.folded = [name.lower() for name in self.names]
        # An earlier fragment, and the names that it matched. A longer fragment need only search those.
        self._narrowed: tuple[str, Sequence[int]] = ("", range(len(self.names)))

    def best(self, fragment: str, limit: int) -> list[str]:
        fragment, folded = fragment.lower(), self.folded
        earlier, candidates = self._narrowed
        if not fragment.startswith(earlier):
            candidates = range(len(folded))
        found = [at for at in candidates if fragment in folded[at]]
        if len(found) < limit:
            in_order = re.compile("".join(f"[^{letter}]*+{letter}" for letter in map(re.escape, fragment))).match
            found = [at for at in candidates if in_order(folded[at])]
            self._narrowed = fragment, found
        return [self.names[at] for at in heapq.nsmallest(limit, found, key=lambda at: _rank(folded[at], fragment))]


class Rank(IntEnum):
    """How well a path matches a fragment, best first. Ties go to the shorter path."""

    AT_START = auto()
    IN_LAST_PART = auto()
    ELSEWHERE = auto()
    LETTERS_IN_LAST_PART = auto()
    LETTERS_ELSEWHERE = auto()


def _rank(name: str, fragment: str) -> Rank:
    last_part = name.rfind("/", 0, -1) + 1  # where the file's or folder's own name starts
    if not fragment or fragment.endswith("/"):  # the user is browsing a folder
        if name[:last_part] == fragment:
            return Rank.AT_START
        if fragment in name:
            return Rank.ELSEWHERE
        return Rank.LETTERS_ELSEWHERE
    if name.startswith(fragment, last_part) or (name.startswith(fragment) and len(fragment) > last_part):
        return Rank.AT_START
    if fragment in name:
        if name.rfind(fragment) + len(fragment) > last_part:
            return Rank.IN_LAST_PART
        return Rank.ELSEWHERE
    letters = iter(name[last_part:])  # `in` consumes it, so the letters must come in order
    if all(letter in letters for letter in fragment):
        return Rank.LETTERS_IN_LAST_PART
    return Rank.LETTERS_ELSEWHERE


def _files_and_folders(root: Path) -> Names:
    from harness.workspace.files.listing import walk

    return Names(path for folder in walk(root) for path in (folder.path, *folder.files) if path)


def _written(target: str) -> str:
    """The mention to insert. A folder gets no space after it, so that typing can go on inside it."""
    written = mention_of(target)
    if target.endswith("/") and written.endswith("/"):
        return written
    return written + " "
