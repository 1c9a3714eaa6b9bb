"""A prompt that stays open at the bottom while lines are written above it."""

import asyncio
import math
import os
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Protocol

from prompt_toolkit import PromptSession, print_formatted_text
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition, has_completions, is_searching
from prompt_toolkit.formatted_text import FormattedText
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.renderer import CPR_Support
from prompt_toolkit.styles import Style
from prompt_toolkit.utils import is_dumb_terminal

if TYPE_CHECKING:
    from harness.frontend.completion import Completion as Offer

STYLE = {"bold": "bold", "muted": "ansibrightblack", "added": "ansigreen", "warning": "ansiyellow"}
STYLE |= {"removed": "ansired", "error": "ansired"}
WRITE_SECONDS = 0.04  # lines are gathered this long, as each write redraws the prompt
QUIT_SECONDS = 2  # a second Ctrl+C within this time quits
ESCAPE_SECONDS = 0.1  # how long Esc may still turn out to start an Alt key


class InputHandler(Protocol):
    """What the terminal asks about its prompt, and tells about the keys."""

    def label(self) -> str: ...
    def placeholder(self) -> str: ...
    def is_secret(self) -> bool: ...
    def entered(self, text: str, queue: bool) -> None: ...
    def interrupt(self) -> bool: ...
    def quit(self) -> None: ...
    async def complete(self, text: str) -> "list[Offer]": ...


class AsyncCompleter(Completer):
    """Gives our completions to prompt_toolkit."""

    def __init__(self, complete: Callable[[str], Awaitable["list[Offer]"]]) -> None:
        self.complete = complete

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        return ()

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        for offer in await self.complete(document.text_before_cursor):
            yield Completion(offer.insert, offer.start - document.cursor_position, offer.label, offer.detail)


class Terminal:
    def __init__(self, handler: InputHandler, history: list[str]) -> None:
        self.handler = handler
        self._waiting: list[tuple[str, str]] = []
        self._editing = False
        self._cancelled_at = -math.inf
        self.session: PromptSession[None] = PromptSession(
            lambda: [("class:bold", handler.label())],
            placeholder=lambda: [("class:muted", "" if is_searching() else handler.placeholder())],
            is_password=Condition(handler.is_secret),
            multiline=True,
            prompt_continuation="  ",
            history=InMemoryHistory(history),
            completer=AsyncCompleter(handler.complete),
            complete_while_typing=False,
            key_bindings=self._keys(),
            style=Style.from_dict(STYLE),
            enable_suspend=True,
            tempfile_suffix=".md",
            erase_when_done=True,
        )
        app = self.session.app
        app.renderer.cpr_support = CPR_Support.NOT_SUPPORTED  # asking for the cursor costs a round trip a redraw
        app.ttimeoutlen = ESCAPE_SECONDS
        app.timeoutlen = ESCAPE_SECONDS

    async def run(self) -> None:
        """Keeps the prompt open until this is cancelled, or the terminal is gone."""
        try:
            await self.session.prompt_async()
        except EOFError:
            self.handler.quit()

    def write(self, text: str, style: str = "") -> None:
        if not self._waiting:
            asyncio.get_running_loop().call_later(WRITE_SECONDS, self.flush)
        self._waiting.append((f"class:{style}" if style else "", f"{text}\n"))

    def flush(self) -> None:
        if self._editing or not self._waiting:
            return
        app = self.session.app
        lines = self._waiting
        self._waiting = []
        if is_dumb_terminal(os.environ.get("TERM")):
            prompt = self.handler.label()
            if not self.handler.is_secret():
                prompt += self.session.default_buffer.text
            print("\n" + "".join(text for _, text in lines) + prompt, end="", flush=True)
            return
        if app.is_running:
            app.renderer.erase()
        print_formatted_text(FormattedText(lines), end="", style=self.session.style, output=app.output)
        self.redraw()

    def redraw(self) -> None:
        self.session.app.invalidate()

    def bell(self) -> None:
        self.session.app.output.bell()

    def take_draft(self) -> str:
        text = self.session.default_buffer.text
        self.session.default_buffer.reset()
        return text

    def offer_draft(self, text: str) -> None:
        """Puts `text` ahead of whatever is being typed."""
        buffer = self.session.default_buffer
        buffer.document = Document("\n".join(filter(None, [text, buffer.text])))

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()
        typing = ~is_searching
        empty = Condition(lambda: not self.session.default_buffer.text)

        @keys.add("enter", filter=typing)
        def send(event: KeyPressEvent) -> None:
            buffer = event.current_buffer
            menu = buffer.complete_state
            if menu and menu.current_completion and len(menu.completions) > 1:
                buffer.complete_state = None
            else:
                self._enter(queue=False)

        @keys.add("escape", "enter", filter=typing)
        def queue(event: KeyPressEvent) -> None:
            self._enter(queue=True)

        @keys.add("c-j", filter=typing)
        def newline(event: KeyPressEvent) -> None:
            event.current_buffer.insert_text("\n")

        @keys.add("escape", filter=typing)
        def interrupt(event: KeyPressEvent) -> None:
            if has_completions():
                event.current_buffer.cancel_completion()
            else:
                self.handler.interrupt()

        @keys.add("c-c", filter=typing)
        @keys.add("<sigint>")
        def cancel(event: KeyPressEvent) -> None:
            if event.current_buffer.text:
                event.current_buffer.reset()
            elif time.monotonic() - self._cancelled_at < QUIT_SECONDS:
                self.handler.quit()
            elif not self.handler.interrupt():
                self._cancelled_at = time.monotonic()
                self.write("Press Ctrl+C again to quit.", "muted")

        @keys.add("c-d", filter=typing & empty)
        def leave(event: KeyPressEvent) -> None:
            self.handler.quit()

        @keys.add("c-g", filter=typing)
        async def edit(event: KeyPressEvent) -> None:
            self._editing = True
            try:
                await event.current_buffer.open_in_editor()
            finally:
                self._editing = False
                self.flush()

        return keys

    def _enter(self, queue: bool) -> None:
        self.handler.entered(self.take_draft(), queue)
        self.flush()

    def remember(self, text: str) -> None:
        history = self.session.history
        if history.get_strings()[-1:] != [text]:
            history.append_string(text)
