"""Tells front ends how things stand, once for each burst of changes."""

import asyncio
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from harness.agent.protocol import Status
from harness.context import assembly
from harness.tools import file_sync

if TYPE_CHECKING:
    from harness.agent.engine import Engine

BURST = 0.02  # seconds
JOB_CHECK = 2.0


class StatusFeed:
    def __init__(self, engine: "Engine") -> None:
        self.sandbox: bool | None = None
        self._engine = engine
        self._stale: set[str] = set()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._next: asyncio.TimerHandle | None = None

    def start(self) -> None:
        self._loop = asyncio.get_running_loop()

    def stop(self) -> None:
        self._loop = None
        if self._next:
            self._next.cancel()

    def refresh(self, delay: float = BURST) -> None:
        if self._loop and not (self._next and self._next.when() <= self._loop.time() + delay):
            if self._next:
                self._next.cancel()
            self._next = self._loop.call_later(delay, self._send)

    def notice(self, paths: set[str] | None = None) -> None:
        """From any thread: something has happened, perhaps to these files or folders."""
        if loop := self._loop:
            with suppress(RuntimeError):  # the loop has just closed
                loop.call_soon_threadsafe(self._noticed, paths)

    def _noticed(self, paths: set[str] | None) -> None:
        starts = tuple(path.casefold() for path in paths or ())
        in_view = file_sync.followed(self._engine.conversation.bench.memory)
        touched = {path for path in in_view if path.casefold().startswith(starts)}
        self._stale |= touched
        if touched or paths is None:
            self.refresh()

    def _send(self) -> None:
        self._next, engine, now = None, self._engine, time.time()
        conversation = engine.conversation
        bench, memory = conversation.bench, conversation.bench.memory
        if not conversation.journal.is_settled:
            return  # the write that is under way asks again
        self._stale = set(filter(bench.snapshots.differs, self._stale.intersection(file_sync.followed(memory))))
        is_shown = memory.info and not engine.launch.unattended
        manifest = assembly.manifest(memory, bench.budget, now, self._stale) if is_shown else None
        status = Status(
            project=engine.root.name,
            session=engine.session.id,
            title=engine.session.summary.title,
            model=conversation.speaker.name if conversation.has_model else "",
            effort=engine.settings.reasoning_effort or "",
            mode=conversation.approvals.mode,
            busy=engine.is_busy,
            queued=tuple(engine.waiting()),
            cached=memory.meter.cached,
            cost=memory.meter.cost,
            sandbox=self.sandbox,
            jobs=sum(job.running for job in bench.processes.jobs()),
            retrieval=bench.library.news,
            manifest=manifest,
        )
        engine.signal(status)
        rows = manifest.rows if manifest else ()
        waits = [row.lifetime[1] - now for row in rows if row.lifetime and row.state == "live"]
        if waits := waits + [JOB_CHECK] * bool(status.jobs):
            self.refresh(max(min(waits), 0) + BURST)
