"""Applies events to memory at once, and shows them only when they are on disk."""

import asyncio
from collections.abc import Callable

from harness.context import fold
from harness.context.memory import Memory
from harness.records.events import Event, Logged
from harness.session.protocol import Notice, Signal
from harness.store.session import Session, StoreError

Publish = Callable[[list[Event | Signal]], None]


class EventLog:
    def __init__(self, session: Session, memory: Memory, publish: Publish) -> None:
        self.session = session
        self.memory = memory
        self.failure: StoreError | None = None  # of the latest write
        self._publish = publish
        self._unpublished: list[Event | Signal] = []
        self._writing: asyncio.Task[None] | None = None

    @property
    def is_flushed(self) -> bool:
        return not self._unpublished or self.failure is not None

    def record(self, event: Event) -> None:
        fold.apply(self.memory, event)
        self.session.append(event)
        self._unpublished.append(event)
        self._start_writing()

    def signal(self, signal: Event | Signal) -> None:
        """Shows it without logging it, in its place behind the events before it."""
        if self.is_flushed:
            self._publish([signal])
        else:
            self._unpublished.append(signal)

    async def flush(self) -> None:
        """Returns when all that was recorded is on disk."""
        if self._unpublished:
            await asyncio.shield(self._start_writing())
        if self.failure:
            raise self.failure

    def _start_writing(self) -> asyncio.Task[None]:
        if self._writing is None or self._writing.done():
            self._writing = asyncio.create_task(self._write())
        return self._writing

    async def _write(self) -> None:
        while self._unpublished:
            size = len(self._unpublished)  # more may arrive during the commit
            try:
                await self.session.commit()
            except StoreError as error:
                self._report(error)
                return
            self.failure = None
            written = self._unpublished[:size]
            del self._unpublished[:size]
            self._publish(written)

    def _report(self, error: StoreError) -> None:
        """Events keep waiting for the disk, but signals need not."""
        signals: list[Event | Signal] = [each for each in self._unpublished if not isinstance(each, Logged)]
        self._unpublished = [each for each in self._unpublished if isinstance(each, Logged)]
        if not self.failure:
            signals.append(Notice(f"{error}. What is unsaved is kept, and saved once that is mended.", "error"))
        self.failure = error
        self._publish(signals)
