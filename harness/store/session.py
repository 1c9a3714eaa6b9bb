"""One session's file: its event log, and the content that the events refer to."""

import asyncio
import json
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from harness.errors import HarnessError
from harness.records.events import Captured, EntrySet, Event, Replied, Sent, UserSaid, tag_of
from harness.records.items import Item
from harness.records.manifest import Manifest
from harness.records.text import clip
from harness.store import content, schema

EVENTS = msgspec.json.Decoder(Event)
REMEMBERED_KEYS = 20_000
UNTITLED = "(no message yet)"

T = TypeVar("T")


class StoreError(HarnessError):
    pass


class Summary(msgspec.Struct):
    """What a list of sessions shows, kept beside the log so that listing reads no events."""

    id: str
    title: str = ""
    updated: float = 0
    turns: int = 0
    steps: int = 0
    model: str = ""
    cost: float | None = None
    reached_by: dict[str, Any] = {}  # the model's settings; never exported, so an import cannot redirect requests
    problem: str = ""  # why it cannot be opened

    def count(self, event: Event) -> None:
        self.updated = event.time
        match event:
            case UserSaid():
                self.turns = event.turn
                if self.title in ("", UNTITLED):
                    self.title = clip((event.typed or event.item.text).strip().partition("\n")[0], 60)
            case EntrySet() | Captured(item=Item(kind="pin")):
                self.title = self.title or UNTITLED
            case Sent():
                self.steps = event.number
                self.model = event.model if event.purpose == "step" else self.model
            case Replied() if event.reply.usage.cost is not None:
                self.cost = (self.cost or 0) + event.reply.usage.cost


class Session:
    """Writes wait in memory until `commit`. Any number of readers may open it beside the one writer."""

    def __init__(self, path: Path) -> None:
        self.path, self.id = path, path.stem
        self.summary = Summary(self.id)
        self._events: list[Event] = []
        self._content: dict[str, str] = {}
        self._stored: set[str] = set()

    async def __aenter__(self) -> Self:
        self._thread = ThreadPoolExecutor(1, "session")
        self._database = await self._in_thread(lambda: sqlite3.connect(self.path, timeout=10))
        try:
            await self._in_thread(self._open)
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        closing = self._thread.submit(self._database.close)
        self._thread.shutdown(wait=False)
        await asyncio.shield(asyncio.wrap_future(closing))

    def append(self, event: Event) -> None:
        self._events.append(event)
        self.summary.count(event)

    def put_text(self, text: str) -> str:
        return self._put(content.text_pieces(text))

    def put_request(self, body: bytes) -> str:
        return self._put(content.request_pieces(body.decode()))

    def put_manifest(self, manifest: Manifest) -> str:
        return self._put(msgspec.json.encode(manifest).decode().replace(',{"id"', ',\0{"id"').split("\0"))

    def put_nodes(self, nodes: dict[str, str]) -> None:
        self._content |= {key: text for key, text in nodes.items() if key not in self._stored}

    def _put(self, pieces: Iterable[str]) -> str:
        key, nodes = content.tree(pieces)
        self.put_nodes(nodes)
        return key

    async def commit(self) -> None:
        """All or nothing. After a failure the writes still wait, and the next commit tries them again."""
        events, nodes = list(self._events), dict(self._content)
        await self._in_thread(self._write, events, nodes, msgspec.json.encode(self.summary))
        del self._events[: len(events)]
        if len(self._stored) > REMEMBERED_KEYS:
            self._stored.clear()
        self._stored.update(nodes)
        for key in nodes:
            del self._content[key]

    async def events(self, *kinds: type[Event]) -> list[Event]:
        """All of them, unless `kinds` are given."""
        only = f"WHERE kind IN ({', '.join('?' * len(kinds))})" if kinds else ""
        names = [tag_of(kind) for kind in kinds]
        query = f"SELECT data FROM events {only} ORDER BY number"
        return await self._in_thread(
            lambda: [EVENTS.decode(zlib.decompress(data)) for (data,) in self._rows(query, names)]
        )

    async def text(self, key: str) -> str:
        """The text or request body stored under `key`."""
        return "".join(await self.pieces(key))

    async def manifest(self, key: str) -> Manifest:
        return msgspec.json.decode(await self.text(key), type=Manifest)

    async def pieces(self, key: str) -> list[str]:
        return await self.nodes(await self.piece_keys(key))

    async def piece_keys(self, key: str) -> list[str]:
        """Two texts share a piece exactly when they share its key, so a search need read each piece only once."""
        (groups,) = await self.nodes([key])
        return "".join(await self.nodes(groups.split())).split()

    async def nodes(self, keys: Sequence[str]) -> list[str]:
        found = await self.find(keys)
        if missing := next((key for key in keys if key not in found), None):
            raise StoreError(f"session {self.id} is damaged: content {missing} is missing from {self.path}")
        return [found[key] for key in keys]

    async def find(self, keys: Iterable[str]) -> dict[str, str]:
        wanted = set(keys)
        found = {key: self._content[key] for key in wanted & self._content.keys()}
        query = "SELECT key, data FROM content WHERE key IN (SELECT value FROM json_each(?))"

        def read() -> dict[str, str]:
            rows = self._rows(query, [json.dumps(list(wanted))])
            return {key: zlib.decompress(data).decode() for key, data in rows}

        return found | await self._in_thread(read)

    def _rows(self, query: str, values: Sequence[str] = ()) -> list[Any]:
        return self._database.execute(query, values).fetchall()

    def _open(self) -> None:
        self._database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        schema.migrate(self._database, f"session {self.id}")
        for (data,) in self._rows("SELECT data FROM summary"):
            self.summary = msgspec.structs.replace(msgspec.json.decode(data, type=Summary), id=self.id)

    def _write(self, events: list[Event], nodes: dict[str, str], summary: bytes) -> None:
        rows = [(key, zlib.compress(text.encode(), 1)) for key, text in nodes.items()]
        logged = [(tag_of(type(event)), zlib.compress(msgspec.json.encode(event), 1)) for event in events]
        with self._database as database:
            database.executemany("INSERT OR IGNORE INTO content VALUES (?, ?)", rows)
            database.executemany("INSERT INTO events (kind, data) VALUES (?, ?)", logged)
            database.execute("REPLACE INTO summary VALUES (1, ?)", [summary])

    async def _in_thread(self, work: Callable[..., T], *arguments: object) -> T:
        """A whole job at a time: each hand-over between threads costs more than a small statement does."""
        try:
            return await asyncio.wrap_future(self._thread.submit(work, *arguments))
        except sqlite3.OperationalError as error:
            raise StoreError(f"cannot use session {self.id}: {error} ({self.path})") from None
        except (sqlite3.DatabaseError, zlib.error, msgspec.DecodeError) as error:
            raise StoreError(f"session {self.id} is damaged: {error}. It was left as it is, in {self.path}") from None
