"""Applies events to memory at once, and shows them only when they are on disk."""

import asyncio
from collections.abc import Callable

from harness.agent.protocol import Notice, Signal, Tagged
from harness.context.memory import Memory
from harness.records.events import Event
from harness.store.session import Session, StoreError


class EventLog:
    def __init__(self, session: Session, memory: Memory, publish: Callable[[list[Event | Signal]], None]) -> None:
        self.session, self.memory, self._publish = session, memory, publish
        self.failure: StoreError | None = None
        self._outbox: list[Event | Signal] = []
        self._writing: asyncio.Task[None] | None = None

    @property
    def is_settled(self) -> bool:
        return not self._outbox or self.failure is not None

    def record(self, event: Event) -> None:
        self.memory.apply(event)
        self.session.append(event)
        self._outbox.append(event)
        self._start_writing()

    def signal(self, signal: Event | Signal) -> None:
        """Shows it without logging it, in its place behind the events before it."""
        if self.is_settled:
            self._publish([signal])
        else:
            self._outbox.append(signal)

    async def settle(self) -> None:
        if self._outbox:
            await asyncio.shield(self._start_writing())
        if self.failure:
            raise self.failure

    def _start_writing(self) -> asyncio.Task[None]:
        if self._writing is None or self._writing.done():
            self._writing = asyncio.create_task(self._write())
        return self._writing

    async def _write(self) -> None:
        while size := len(self._outbox):
            try:
                await self.session.commit()
            except StoreError as error:
                signals: list[Event | Signal] = [each for each in self._outbox if isinstance(each, Tagged)]
                self._outbox = [each for each in self._outbox if not isinstance(each, Tagged)]
                if not self.failure:
                    signals.append(Notice(f"{error}. What is unsaved is kept, and saved once that is mended.", "error"))
                self.failure = error
                self._publish(signals)
                return
            written, self._outbox, self.failure = self._outbox[:size], self._outbox[size:], None
            self._publish(written)
