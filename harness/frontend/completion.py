"""Completes `/` commands and `@` files, folders and symbols, for every front end."""

import asyncio
import heapq
import re
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from harness.agent.intake.attachments import AT, mention_of
from harness.agent.slash.command import CommandInfo
from harness.frontend.describe import one_line

if TYPE_CHECKING:
    from harness.frontend.engine import Engine

LIMIT = 30
SYMBOLS = 8
LISTING_SECONDS = 5
LONGEST_FRAGMENT = 300
COMMAND = re.compile(r"/([^\s/]*)")
MENTION = re.compile(AT + r'(?:"([^"\n]*)|([^\s"]*))\Z')
PIN = re.compile(r'/(?:pin|unpin) +(?!@)(?:"([^"\n]*)|([^\s"]*))')


class Completion(NamedTuple):
    start: int  # `insert` replaces the text from this index to the cursor
    insert: str  # ends in a space, unless it is a folder
    label: str
    detail: str


class Completer:
    def __init__(self, engine: "Engine", extra: Sequence[CommandInfo] = ()) -> None:
        """`extra` holds the commands that only this front end has."""
        self.engine, self.extra = engine, extra
        self._paths: Names | None = None
        self._listing: asyncio.Task[None] | None = None
        self._listed = 0.0

    async def complete(self, text_before_cursor: str) -> list[Completion]:
        """Best first."""
        text = text_before_cursor
        if found := COMMAND.fullmatch(text):
            return self._commands(found[1])
        if found := PIN.fullmatch(text):
            start = found.start(2) if found[1] is None else found.start(1) - 1
            targets = await self._targets(start, found[1] or found[2] or "")
            return [target._replace(insert=target.insert.removeprefix("@")) for target in targets]
        if found := MENTION.search(text, max(0, len(text) - LONGEST_FRAGMENT)):
            return await self._targets(found.start(), found[1] or found[2] or "")
        return []

    def _commands(self, fragment: str) -> list[Completion]:
        known = {command.name: command for command in (*self.engine.commands(), *self.extra)}
        return [
            Completion(0, f"/{name} ", one_line(f"/{name} {known[name].usage}"), one_line(known[name].summary))
            for name in (Names(known).best(fragment, len(known)) if fragment else known)
        ]

    async def _targets(self, start: int, fragment: str) -> list[Completion]:
        paths = await asyncio.to_thread((await self._project_paths()).best, fragment.removeprefix("./"), LIMIT)
        wanted = len(fragment) > 1 and "/" not in fragment
        symbols = await self.engine.symbol_names(fragment, SYMBOLS) if wanted else []
        close = [path for path in paths if fragment.lower() in path.lower()][: LIMIT - len(symbols)]
        kinds = {path: "folder" if path.endswith("/") else "file" for path in paths}
        return [
            Completion(start, _written(target), one_line(target), kinds.get(target, "symbol"))
            for target in list(dict.fromkeys([*close, *symbols, *paths]))[:LIMIT]
        ]

    async def _project_paths(self) -> "Names":
        """The last listing at once, while a newer one is made. Only the first is waited for."""
        if self._listing is None or (self._listing.done() and time.monotonic() - self._listed > LISTING_SECONDS):
            self._listing = asyncio.create_task(self._list())
        if self._paths is None or len(self._paths.names) < 2000:  # a small project is listed before anyone notices
            await asyncio.shield(self._listing)
        assert self._paths is not None
        return self._paths

    async def _list(self) -> None:
        self._paths = await asyncio.to_thread(_files_and_folders, self.engine.root)
        self._listed = time.monotonic()


class Names:
    """Fuzzy search: a name matches when it holds the fragment's letters in order."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = sorted(sorted(names), key=len)
        self.folded = [name.lower() for name in self.names]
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
            self._narrowed = fragment, found  # the next letter can only rule more out
        return [self.names[at] for at in heapq.nsmallest(limit, found, key=lambda at: _rank(folded[at], fragment))]


def _rank(name: str, fragment: str) -> int:
    """Lower is better. Ties go to the shorter name."""
    last = name.rfind("/", 0, -1) + 1
    if not fragment or fragment.endswith("/"):  # browsing a folder: what is directly in it comes first
        return 0 if name[:last] == fragment else 1 if fragment in name else 2
    if name.startswith(fragment, last) or (name.startswith(fragment) and len(fragment) > last):
        return 0
    if fragment in name:
        return 1 if name.rfind(fragment) + len(fragment) > last else 2
    letters = iter(name[last:])
    return 3 if all(letter in letters for letter in fragment) else 4


def _files_and_folders(root: Path) -> Names:
    from harness.workspace.files.listing import walk

    return Names(path for folder in walk(root) for path in (folder.path, *folder.files) if path)


def _written(target: str) -> str:
    """A folder stays open, so that typing can go on inside it."""
    written = mention_of(target)
    return written if target.endswith("/") and written.endswith("/") else written + " "
