"""Plays an exported session back. It stands in for the engine, and can neither run a tool nor call a model."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator
from pathlib import Path

from msgspec.structs import replace

from harness.agent.protocol import Closed, Delta, Interrupt, Notice, Opened, Operation, Page, Signal, Status, Submit
from harness.agent.slash.command import CommandInfo
from harness.config import Settings
from harness.errors import HarnessError
from harness.records.events import Captured, Event, FileChanged, Replied, Sent, ToolFinished, TurnEnded, UserSaid
from harness.records.items import Item
from harness.records.manifest import Manifest
from harness.secrets import Secrets
from harness.store.catalog import Catalog
from harness.store.session import Session, Summary

LONGEST_PAUSE = 1.5
SHORTEST_STEP = 0.5
FRAMES_A_REPLY = 12
COMMANDS = [
    CommandInfo("pause", "", "Pause the replay"),
    CommandInfo("play", "[SPEED]", "Go on, at a multiple of the usual speed"),
    CommandInfo("next", "", "Play up to the next request, then pause"),
    CommandInfo("end", "", "Jump to the end"),
    CommandInfo("restart", "", "Play from the start"),
    CommandInfo("open", "ID", "Show an item"),
    CommandInfo("help", "", "List the commands"),
    CommandInfo("quit", "", "Leave"),
]


class Scratch(Catalog):
    """Sessions in a folder of the caller's, apart from the user's own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder


class Replay:
    def __init__(self, root: Path, settings: Settings, catalog: Catalog, session: Session, speed: float = 1) -> None:
        self.root, self.settings, self.catalog, self.session = root, settings, catalog, session
        self.secrets = Secrets(root)
        self.speed = speed
        self._operations: asyncio.Queue[Operation] = asyncio.Queue()
        self._outgoing: asyncio.Queue[Event | Signal] = asyncio.Queue()
        self._log: list[Event] = []
        self._played = 0
        self._playing, self._one_step = True, False
        self._summary = Summary(session.id)
        self._latest: Sent | None = None
        self._cached: float | None = None

    def send(self, operation: Operation) -> None:
        self._operations.put_nowait(operation)

    async def events(self) -> AsyncIterator[Event | Signal]:
        while not isinstance(event := await self._outgoing.get(), Closed):
            yield event
        yield event

    def commands(self) -> list[CommandInfo]:
        return COMMANDS

    async def symbol_names(self, fragment: str, limit: int) -> list[str]:
        return []

    async def run(self) -> None:
        problem = ""
        try:
            async with self.session:
                self._log = await self.session.events()
                await self._jump(0)
                self._emit(Notice("A replay: nothing runs. /pause, /play SPEED, /next, /end and /inspect steer it."))
                while await self._advance():
                    pass
        except HarnessError as error:
            problem = str(error)
        finally:
            self._emit(Closed(problem))

    async def _advance(self) -> bool:
        """Obeys an operation, or plays the next event when its time comes. False after `/quit`."""
        operation = None
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._pause() if self._playing else None):
                operation = await self._operations.get()
        if operation:
            return await self._obey(operation)
        await self._play(self._log[self._played])
        return True

    def _pause(self) -> float:
        if not self._played or self._one_step:
            return 0
        last, coming = self._log[self._played - 1], self._log[self._played]
        least = SHORTEST_STEP if isinstance(coming, Replied | UserSaid) else 0
        return min(max(coming.time - last.time, least), LONGEST_PAUSE) / self.speed

    async def _play(self, event: Event) -> None:
        if isinstance(event, Replied) and event.purpose == "step" and (text := event.reply.text):
            size = math.ceil(len(text) / FRAMES_A_REPLY)
            for start in range(0, len(text), size):
                self._emit(Delta("text", text[start : start + size]))
                await asyncio.sleep(SHORTEST_STEP / FRAMES_A_REPLY / self.speed)
        self._count(event)
        self._emit(replace(event, time=time.time()))
        if self._one_step and event is self._latest:
            self._playing = False
        if self._played == len(self._log):
            self._playing = False
            self._emit(Notice("The replay has ended."))
        if isinstance(event, UserSaid | Sent | Replied | TurnEnded) or not self._playing:
            await self._report()

    def _count(self, event: Event) -> None:
        self._played += 1
        self._summary.count(event)
        match event:
            case Sent(purpose="step"):
                self._latest = event
            case Replied(purpose="step") if event.reply.usage.input:
                self._cached = event.reply.usage.cached / event.reply.usage.input

    async def _jump(self, place: int) -> None:
        self._played, self._latest, self._cached, self._summary = 0, None, None, Summary(self.session.id)
        for event in self._log[:place]:
            self._count(event)
        self._playing, self._one_step = place < len(self._log), False
        self._emit(Opened(self.session.id, self._log[:place]))
        await self._report()

    async def _obey(self, operation: Operation) -> bool:
        text = "/pause" if isinstance(operation, Interrupt) else operation.text if isinstance(operation, Submit) else ""
        match text.split():
            case ["/quit"]:
                return False
            case ["/pause"]:
                self._playing = False
            case ["/play" | "/next" as name, *speed] if all(word.replace(".", "", 1).isdecimal() for word in speed):
                self.speed = max(float(speed[0]), 0.1) if speed else self.speed
                self._playing, self._one_step = self._played < len(self._log), name == "/next"
            case ["/end" | "/restart" as name]:
                await self._jump(len(self._log) if name == "/end" else 0)
            case ["/open", name]:
                item = next((item for item in map(_item, self._log[: self._played]) if item and item.id == name), None)
                self._emit(Page(item.title, item.text) if item else Notice(f"No item {name} so far.", "error"))
            case ["/help"]:
                lines = (f"/{f'{each.name} {each.usage}':<14}{each.summary}" for each in COMMANDS)
                self._emit(Page("Replay", "\n".join(lines)))
            case _:
                self._emit(
                    Notice("A replay is read-only. `harness sessions import` lets you go on with it.", "warning")
                )
        await self._report()
        return True

    async def _report(self) -> None:
        place = f"step {self._summary.steps} of {self.session.summary.steps}"
        status = Status(
            project=f"replay, {place}" + ("" if self._playing or self._played == len(self._log) else ", paused"),
            session=self.session.id,
            title=self.session.summary.title,
            model=self._summary.model or self.session.summary.model,
            effort="",
            mode="plan",
            busy=self._playing,
            queued=(),
            cached=self._cached,
            cost=self._summary.cost,
            sandbox=None,
            jobs=0,
            retrieval="",
            manifest=await self._manifest(),
        )
        self._emit(status)

    async def _manifest(self) -> Manifest | None:
        """The latest request's, with its countdowns as they stood then."""
        if not self._latest or not self._latest.manifest:
            return None
        manifest, since = await self.session.manifest(self._latest.manifest), time.time() - self._latest.time
        rows = (
            replace(row, lifetime=(row.lifetime[0] + since, row.lifetime[1] + since)) if row.lifetime else row
            for row in manifest.rows
        )
        return replace(manifest, rows=tuple(rows))

    def _emit(self, event: Event | Signal) -> None:
        self._outgoing.put_nowait(event)


def _item(event: Event) -> Item | None:
    match event:
        case UserSaid(item) | Captured(item) | ToolFinished(item=item):
            return item
        case Replied():
            return event.prose
        case FileChanged():
            return event.notice
    return None
