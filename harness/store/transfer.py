"""Copies sessions: as a fork, or through JSON Lines (a header, then content, then the events)."""

import itertools
import os
from collections.abc import AsyncIterator, Iterable, Iterator
from pathlib import Path
from typing import TextIO

import msgspec

from harness.errors import HarnessError
from harness.records.events import Event, Sent
from harness.store import content, schema
from harness.store.catalog import Catalog
from harness.store.session import Session

LARGEST_IMPORT = 2 << 30  # bytes
LONGEST_HEADER = 1 << 16  # characters
LONGEST_LINE = 128 << 20


class ExportHeader(msgspec.Struct, tag="harness-session"):
    format: int
    title: str
    lines: int  # that follow, so that a file cut short is noticed


class Content(msgspec.Struct, tag="Content"):
    key: str
    text: str


LINES = msgspec.json.Decoder(ExportHeader | Content | Event)


async def fork(catalog: Catalog, source: Session, step: int | None = None) -> Session:
    """A new session with the history of `source`, up to the moment when request `step` was sent."""
    events = await source.events()
    if step is not None:
        ends = [index for index, event in enumerate(events) if isinstance(event, Sent) and event.number == step]
        if not ends:
            raise HarnessError(f"session {source.id} has no step {step}")
        events = events[: ends[0] + 1]
    return await _create(catalog, f"{source.summary.title} (fork)", events, await _reachable(source, events))


async def export_lines(session: Session) -> AsyncIterator[bytes]:
    events = await session.events()
    nodes = [Content(key, text) for key, text in (await _reachable(session, events)).items()]
    for record in (ExportHeader(schema.VERSION, session.summary.title, len(nodes) + len(events)), *nodes, *events):
        yield msgspec.json.encode(record) + b"\n"


async def import_file(catalog: Catalog, path: Path) -> Session:
    """Nothing is created unless the whole file is sound."""
    events: list[Event] = []
    nodes: dict[str, str] = {}
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        records = _records(file, path)
        _, header = next(records, (0, None))
        if not isinstance(header, ExportHeader):
            raise HarnessError(f"{path} is not an exported session: it has no header")
        schema.check_version(header.format, str(path))
        for number, record in records:
            if isinstance(record, ExportHeader) or len(nodes) + len(events) == header.lines:
                raise HarnessError(f"{path}, line {number}: the session has ended, but the file goes on")
            if isinstance(record, Content):
                if content.key_of(record.text) != record.key:
                    raise HarnessError(f"{path}, line {number}: the text does not match its hash")
                nodes[record.key] = record.text
            else:
                events.append(record)
    if not events:
        raise HarnessError(f"{path} is not an exported session: it has no events")
    if header.lines != len(nodes) + len(events):
        raise HarnessError(f"{path} is not whole: it has {len(nodes) + len(events)} of its {header.lines} records")
    return await _create(catalog, header.title, events, nodes)


def _records(file: TextIO, path: Path) -> Iterator[tuple[int, ExportHeader | Content | Event]]:
    """Each with its line number. A wrong file is refused before much of it has been read."""
    size = os.fstat(file.fileno()).st_size
    if size > LARGEST_IMPORT:
        sizes = f"{size >> 20} MB, and the limit is {LARGEST_IMPORT >> 20} MB"
        raise HarnessError(f"{path} is too large to be an exported session: {sizes}")
    room = LONGEST_HEADER
    for number in itertools.count(1):
        line = file.readline(room + 1)
        if not line:
            return
        room -= len(line)  # blank lines use it up too
        if room < 0:
            raise HarnessError(f"{path}, line {number}: not part of an exported session (it is too long)")
        if line.isspace():
            continue
        try:
            record = LINES.decode(line)
        except (msgspec.DecodeError, RecursionError) as error:
            raise HarnessError(f"{path}, line {number}: not part of an exported session ({error})") from None
        yield number, record
        room = LONGEST_LINE


async def _create(catalog: Catalog, title: str, events: Iterable[Event], nodes: dict[str, str]) -> Session:
    async with catalog.create() as session:
        session.summary.title = title
        session.put_nodes(nodes)
        for event in events:
            session.append(event)
        await session.commit()
    return Session(session.path)


async def _reachable(session: Session, events: list[Event]) -> dict[str, str]:
    """All the content that the events refer to."""
    found: dict[str, str] = {}
    keys = set(content.KEY.findall(msgspec.json.encode(events).decode()))
    for _level in ("wholes", "groups", "pieces"):
        nodes = await session.find(keys)
        found |= nodes
        keys = set(content.KEY.findall(" ".join(nodes.values())))
    return dict(sorted(found.items()))
