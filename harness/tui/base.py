"""The part of the app that widgets and dialogs may use. It knows none of them."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, ParamSpec

from textual.app import App

from harness.config import Settings
from harness.errors import HarnessError
from harness.session.protocol import Notice, Operation, Status, Submit
from harness.tui.drawing.look import Look
from harness.tui.keys import Keymap
from harness.tui.themes import load_theme

if TYPE_CHECKING:
    from harness.frontend.engine import AnyEngine

Arguments = ParamSpec("Arguments")


class BaseApp(App[None], inherit_bindings=False):
    """Holds the theme, the keys and the engine. `HarnessApp` adds everything that needs the main screen."""

    def __init__(self, settings: Settings) -> None:
        no_colour = bool(os.environ.get("NO_COLOR"))
        super().__init__(ansi_color=no_colour or None)
        self.settings = settings
        self.keymap = Keymap(settings.ui.keys)
        self.settings_problems = list(self.keymap.problems)
        self.engine: AnyEngine | None = None  # it is built after the first frame
        self.status: Status | None = None  # the engine's latest
        self.session_opened = asyncio.Event()
        self.animation_level = "none"
        try:
            self.use_theme("terminal" if no_colour else settings.ui.theme)
        except HarnessError as error:
            self.settings_problems.append(f"ui.theme: {error}")
            self.use_theme("terminal")

    def use_theme(self, name: str) -> None:
        theme = load_theme(name)
        self.look = Look(theme, true_colour=self.console.color_system == "truecolor")
        self.register_theme(theme)
        self.theme = name

    async def opened(self) -> "AnyEngine":
        """Waits until the engine has opened its session, and returns it."""
        await self.session_opened.wait()
        assert self.engine
        return self.engine

    def has_slash_command(self, name: str) -> bool:
        """Whether the engine knows the command. A replay knows only a few."""
        return self.engine is not None and any(command.name == name for command in self.engine.commands())

    def submit(self, text: str, queue: bool = False) -> None:
        self.send(Submit(text, queue))

    def send(self, operation: Operation) -> None:
        """Sends an operation to the engine."""
        raise NotImplementedError

    def show_notice(self, notice: Notice) -> None:
        """Shows a notice of the app's own in the conversation."""
        raise NotImplementedError

    def open_dialog(
        self, dialog: Callable[Arguments, Awaitable[None]], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> None:
        """Runs `dialog` in a worker, and shows its error if it fails."""
        raise NotImplementedError
