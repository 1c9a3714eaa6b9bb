"""The engine, with a guide that explains each scene and puts its line in the prompt."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from harness.agent.engine import Engine
from harness.config import Settings
from harness.demo.recording import Recording
from harness.demo.story import Scene, load_story
from harness.errors import HarnessError
from harness.records.events import Event, TurnEnded
from harness.session.project import Launch
from harness.session.protocol import (
    Answer,
    Closed,
    CommandInfo,
    Draft,
    Notice,
    Operation,
    Question,
    Signal,
    Status,
    Submit,
)

NEXT = CommandInfo("next", "", "Send the demo's next line")


class Demo(Engine):
    def __init__(self, root: Path, settings: Settings, pace: float = 1) -> None:
        """`pace` scales the time that replies take."""
        self.story, self.recording = load_story(), Recording(root, self._history, pace)
        super().__init__(root, settings, Launch(client=lambda: self.recording))
        self.is_finished = False
        self._number = 0
        self._scene: Scene | None = None
        self._was_sent = True  # the scene's line
        self._owes_line = self._owes_hint = False

    def commands(self) -> list[CommandInfo]:
        return [NEXT, *super().commands()]

    def send(self, operation: Operation) -> None:
        if isinstance(operation, Submit) and (text := operation.text.strip()):
            if text.split()[0] == "/model":
                return self.signal(Notice("The demo has only its recorded replies. Run `harness` to use a model."))
            if text == "/next":
                if self.is_finished or self.is_busy:
                    return self.signal(Notice("The demo has ended." if self.is_finished else "This step is not over."))
                operation = Submit(text := self.recording.cue)
            self._was_sent |= text == self.recording.cue
            self._owes_hint = True
        super().send(operation)

    async def events(self) -> AsyncIterator[Event | Signal]:
        async for event in super().events():
            # Without a session's id, the app does not offer to resume one that is about to be deleted.
            yield replace(event, session="") if isinstance(event, Status) else event
            self._owes_line |= isinstance(event, TurnEnded)
            if isinstance(event, Status) and not (event.busy or self.is_busy or self.is_finished):
                for signal in self._guide(event):
                    yield signal

    def _guide(self, status: Status) -> Iterator[Signal]:
        owes_hint, self._owes_hint = self._owes_hint, False
        if self._was_sent and self.recording.is_over:
            yield from self._open_next_scene()
        elif owes_hint and not self._owes_line:  # after a command from a pane, the line is still in the prompt
            yield Notice("Demo: /next goes on.")
        rows = status.manifest.rows if status.manifest else ()
        is_ageing = any(row.lifetime and row.state == "live" for row in rows)
        if self._scene and self._owes_line and not (self._scene.awaits_expiry and is_ageing):
            self._owes_line = False
            yield Draft(self.recording.cue)

    def _open_next_scene(self) -> Iterator[Signal]:
        scenes = self.story.scenes
        if not self._number:
            yield Notice(self.story.opening)
        if self._number == len(scenes):
            self._scene, self.is_finished = None, True
            yield Notice(f"Demo: {self.story.ending}")
            return
        self._scene = scene = scenes[self._number]
        self._number, self._was_sent, self._owes_line = self._number + 1, False, True
        self.recording.load(scene)
        for name, text in scene.appends.items():
            (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
            with path.open("a", encoding="utf-8") as file:
                file.write(text)
        yield Notice(f"Demo {self._number}/{len(scenes)}: {scene.guide}")

    async def _history(self) -> list[Event]:
        await self.conversation.runtime.log.flush()
        return await self.session.events()


async def play_through(demo: Demo, show: Callable[[Event | Signal], None]) -> None:
    """Sends every line and allows every call, as a user would who only pressed Enter."""
    lines, problem = {scene.line for scene in demo.story.scenes}, ""
    running = asyncio.create_task(demo.run())
    try:
        async for event in demo.events():
            show(event)
            match event:
                case Question():
                    demo.send(Answer(event.id, event.choices[0].id))
                case Draft(text) if text not in lines:
                    problem = "the demo did not go as recorded"
                case Draft(text):
                    lines.remove(text)
                    demo.send(Submit(text))
                case Closed(error):
                    problem = error or problem
            if problem or demo.is_finished:
                demo.quit()
    finally:
        demo.quit()
        await running
    if problem:
        raise HarnessError(problem)
