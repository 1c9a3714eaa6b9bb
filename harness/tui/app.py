"""The app. It paints first, then builds the engine and feeds its events to the screen."""

import asyncio
import contextlib
import gc
import importlib
import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import textual.screen
from textual import events
from textual.app import App
from textual.screen import Screen
from textual.worker import Worker

from harness.agent.protocol import Closed, Notice, Opened, Operation, Question, Signal, Status, Submit
from harness.config import Settings
from harness.errors import HarnessError
from harness.frontend import describe
from harness.records.events import Event, TurnEnded
from harness.records.text import clip, counted, printable
from harness.tui.controls import Controls
from harness.tui.dialogs.registry import OWN_COMMANDS
from harness.tui.drawing.look import Look
from harness.tui.keys import Keymap
from harness.tui.screen import MainScreen
from harness.tui.themes import load_theme

if TYPE_CHECKING:
    from harness.frontend.engine import Engine

OPENING_SECONDS = 2
AWAY_SECONDS = 20  # without a key for this long, the user may be looking elsewhere


class HarnessApp(App[None], inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False
    TITLE = "harness"

    def __init__(self, settings: Settings, make_engine: "Callable[[], Engine]", prompt: str = "") -> None:
        no_colour = bool(os.environ.get("NO_COLOR"))
        super().__init__(ansi_color=no_colour or None)
        self.settings, self.keymap = settings, Keymap(settings.ui.keys)
        self.engine: Engine | None = None
        self.failure: BaseException | None = None  # raised once the terminal is restored
        self._make_engine = make_engine
        self._unsent = [Submit(prompt)] if prompt else []
        self._problems = self.keymap.problems
        self._opened = asyncio.Event()
        self._touched = time.monotonic()
        self._held_keys: list[events.Key | events.Paste] | None = None
        self._running_engine: asyncio.Task[None] | None = None
        self.animation_level = "none"
        try:
            self.use_theme("terminal" if no_colour else settings.ui.theme)
        except HarnessError as error:
            self._problems.append(f"ui.theme: {error}")
            self.use_theme("terminal")
        self.main = MainScreen()
        self.controls = Controls(self)

    def get_default_screen(self) -> MainScreen:
        return self.main

    def use_theme(self, name: str) -> None:
        theme = load_theme(name)
        self.look = Look(theme, self.console.color_system == "truecolor")
        self.register_theme(theme)
        self.theme = name

    def send(self, operation: Operation) -> None:
        """Until the engine is up, messages wait here, in view, and an interrupt gives them back."""
        if self.engine and self.main.status:
            self.engine.send(operation)
        elif isinstance(operation, Submit):
            self._hold([*self._unsent, operation])
        elif self._unsent:
            self.main.prompt.give_back("\n\n".join(submit.text for submit in self._unsent))
            self._hold([])

    def _hold(self, submits: list[Submit]) -> None:
        self._unsent = submits
        self.main.activity.queued = [submit.text for submit in submits]
        self.main.activity.redraw()

    def submit(self, text: str, queue: bool = False) -> None:
        self.send(Submit(text, queue))

    async def opened(self) -> "Engine":
        await self._opened.wait()
        assert self.engine
        return self.engine

    def offers(self, command: str) -> bool:
        """A replay has few of the engine's commands."""
        return self.engine is not None and any(known.name == command for known in self.engine.commands())

    def remember(self, text: str) -> None:
        """For the arrow keys now, and without its secrets for later runs."""

        async def store() -> None:
            from harness.frontend.prompt_history import PromptHistory

            engine = await self.opened()
            await asyncio.to_thread(lambda: PromptHistory(engine.root).add(engine.secrets.mask(text)))

        self.main.prompt.remember(text)
        self.run_worker(store())

    def copy_to_clipboard(self, text: str) -> None:
        """Through the terminal (OSC 52), so it works over SSH."""
        if text:
            super().copy_to_clipboard(printable(text))
        self.main.status_line.flash(f"Copied {counted(len(text), 'character')}" if text else "Nothing to copy")

    def hold_keys(self, dialog: Worker[None]) -> None:
        """What is typed while a dialog opens belongs to the dialog, not to the prompt."""

        async def release(under: Screen[object]) -> None:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(OPENING_SECONDS):
                    while not dialog.is_finished and (self.screen is under or not self.screen.outer_size):
                        await asyncio.sleep(0.01)
            self.call_later(self._release_keys)

        if self._held_keys is None:
            self._held_keys = []
            self.run_worker(release(self.screen))

    async def _release_keys(self) -> None:
        held, self._held_keys = self._held_keys or [], None
        for event in held:
            await self.on_event(event)

    def on_ready(self) -> None:
        for number in () if self.is_headless else (signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self.exit, None, 128 + number)
        self.app_resume_signal.subscribe(self, lambda _: self.refresh(layout=True))
        self._hold(self._unsent)
        self.run_worker(self._follow_engine())
        if not gc.isenabled():
            self.run_worker(self._collect_garbage_again())

    async def _collect_garbage_again(self) -> None:
        """What the launch makes lasts, so collecting it would only slow the launch, and every later collection."""
        await self.opened()
        gc.freeze()
        gc.enable()

    async def on_unmount(self) -> None:
        if self._running_engine:
            self._running_engine.cancel()
            await asyncio.wait([self._running_engine])
            if not self._running_engine.cancelled():
                self.failure = self.failure or self._running_engine.exception()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key):
            self._touched, self.app_focus = time.monotonic(), True
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            await super().on_event(event)
        elif isinstance(event, events.Key) and "+" in event.key and event.key in self.keymap.keys["quit"]:
            self.exit()  # from inside a dialog too
        elif self._held_keys is not None:
            self._held_keys.append(event)
        elif self.screen is not self.main:
            await super().on_event(events.Paste(printable(event.text)) if isinstance(event, events.Paste) else event)
        elif isinstance(event, events.Key):
            await self.controls.press(event)
        else:
            self.main.go_to_prompt()
            self.main.prompt.paste(event.text)

    async def _follow_engine(self) -> None:
        try:
            self.engine = engine = await asyncio.to_thread(self._prepare)
        except (HarnessError, OSError) as error:
            self._close(error)
            return
        self._running_engine = asyncio.create_task(engine.run())
        async for event in engine.events():
            self._receive(event)

    def _prepare(self) -> "Engine":
        """All the slow imports, off the screen's thread."""
        from harness.frontend.completion import Completer
        from harness.frontend.prompt_history import PromptHistory

        engine = self._make_engine()
        importlib.import_module("harness.tui.conversation.transcript")
        importlib.import_module("harness.tui.prompt.approval")
        self.main.prompt.completer = Completer(engine, OWN_COMMANDS)
        self.main.prompt.earlier[:0] = PromptHistory(engine.root).load()
        return engine

    def _receive(self, event: Event | Signal) -> None:
        self.main.apply(event)
        match event:
            case Opened():
                self._opened.set()
                while self._problems:
                    self.main.apply(Notice(self._problems.pop(0), "warning"))
            case Status():
                while self._unsent:
                    self.send(self._unsent.pop(0))
            case Question():
                self._call_user(event.title)
                if self.screen is not self.main:
                    self.notify("A question is waiting at the prompt", severity="warning")
            case TurnEnded() if event.outcome != "interrupted":
                self._call_user(describe.ending(event) or "Done")
            case Closed():
                self._close(HarnessError(event.error) if event.error else None)

    def _call_user(self, text: str) -> None:
        """A desktop notification (OSC 9) where the terminal has them, and the bell."""
        away = not self.app_focus or time.monotonic() - self._touched > AWAY_SECONDS
        if self.settings.ui.notify and away and self._driver and not self._batch_count:
            self._driver.write(f"\x1b]9;harness: {printable(clip(text, 120))}\a\a")

    def _close(self, failure: Exception | None) -> None:
        self.failure = failure
        self.exit()


def run_app(settings: Settings, make_engine: "Callable[[], Engine]", prompt: str) -> int:
    sys.setswitchinterval(0.001)  # a key must not wait long behind a thread that imports or indexes
    textual.screen.UPDATE_PERIOD = 0.004  # type: ignore[misc]  # nor for the next frame; streams pace themselves
    app, started_in = HarnessApp(settings, make_engine, prompt), Path.cwd().resolve()
    app.run()
    if app.failure:
        raise app.failure
    status = app.main.status
    if status and status.title and app.offers("resume") and app.engine and app.engine.root == started_in:
        print(f"To resume: harness --resume {printable(status.session)}")
    return app.return_code or 0
