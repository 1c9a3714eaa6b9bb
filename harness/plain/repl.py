"""`harness --plain`: the same engine as the app, for scrollback, slow links and screen readers."""

import asyncio
import contextlib
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from harness.agent import describe
from harness.agent.protocol import (
    Answer,
    Closed,
    Draft,
    Interrupt,
    NeedsModel,
    Opened,
    Operation,
    Question,
    Settled,
    Signal,
    Status,
    Submit,
)
from harness.config import Settings
from harness.errors import HarnessError
from harness.plain.terminal import Terminal
from harness.plain.transcript import Transcript
from harness.records.events import Event, TurnEnded
from harness.records.text import printable
from harness.store.history import PromptHistory

if TYPE_CHECKING:
    from harness.agent.completion import Completer, Completion
    from harness.agent.engine import Engine

KEYS = (
    "Enter sends, or steers while the agent works. Alt+Enter queues. Esc interrupts. Ctrl+J starts a line.\n"
    "Tab completes. Ctrl+R searches history. Ctrl+G opens $EDITOR. Ctrl+D quits. /inspect shows what the model saw."
)
SET_UP = """\
No model is set up yet. Any of these will do:
  1. Quit, export a provider's key (ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY and others), and start again.
  2. Start Ollama, llama.cpp or LM Studio on this machine, and start again.
  3. Type a model and its server here, such as: openai/qwen3-coder http://localhost:8000/v1
`harness demo` shows a whole session without any of them."""
WORDS = {"yes": "y", "no": "n"}


def run_repl(settings: Settings, make_engine: Callable[[], "Engine"], prompt: str | None) -> int:
    if not sys.stdin.isatty():
        raise HarnessError("--plain needs a terminal to type in; `harness run` takes piped input")
    return asyncio.run(Repl(settings).run(make_engine, prompt))


class Repl:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.history = PromptHistory(Path.cwd())
        self.terminal = Terminal(self, [printable(text) for text in self.history.load()])
        self.transcript = Transcript(self.terminal.write)
        self.engine: Engine | None = None
        self.completer: Completer | None = None
        self.status: Status | None = None
        self.question: Question | None = None
        self.needs_model = self.turn_ended = False
        self.typed: asyncio.Queue[Operation] = asyncio.Queue()  # it may be typed before the engine is ready

    async def run(self, make_engine: Callable[[], "Engine"], prompt: str | None) -> int:
        tasks = [asyncio.create_task(self.terminal.run())]
        try:
            await self.terminal.drawn.wait()
            for number in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self.quit)
            if prompt:
                self.entered(prompt, queue=False)
            self.engine = engine = await asyncio.to_thread(make_engine)
            tasks.append(running := asyncio.create_task(engine.run()))
            async for event in engine.events():
                self.follow(event)
                if isinstance(event, Opened) and len(tasks) == 2:
                    tasks.append(asyncio.create_task(self.forward(engine)))
                if isinstance(event, Closed):
                    await running
                    if event.error:
                        raise HarnessError(event.error)
            return 0
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            with contextlib.suppress(OSError):
                self.terminal.flush()

    async def forward(self, engine: "Engine") -> None:
        from harness.plain import commands

        while True:
            operation = await self.typed.get()
            if isinstance(operation, Submit):
                if operation.text != "/quit":
                    self.history.add(engine.secrets.mask(operation.text))
                if (answer := await commands.answer(engine, operation.text)) is not None:
                    self.transcript.show(answer)
                    continue
            engine.send(operation)

    def follow(self, event: Event | Signal) -> None:
        self.transcript.show(event)
        match event:
            case Opened():
                self.terminal.write(f"Session {event.session}. /help lists the commands and keys.", "muted")
            case Status():
                self.status, self.needs_model = event, self.needs_model and not event.model
                if self.turn_ended:
                    self.turn_ended = False
                    self.terminal.write(describe.status(event), "muted")
            case TurnEnded():
                self.turn_ended = True
            case Question():
                self.question = event
                if self.settings.ui.notify:
                    self.terminal.bell()
            case Settled():
                self.question = None
            case Draft():
                self.terminal.offer_draft(printable(event.text))
            case NeedsModel():
                self.needs_model = True
                self.terminal.write(SET_UP)
        if isinstance(event, Status | Question | Settled | NeedsModel):
            self.terminal.redraw()

    def label(self) -> str:
        if self.question:
            return f"{'/'.join(choice.key for choice in self.question.choices)}? "
        return "model> " if self.needs_model else "> "

    def placeholder(self) -> str:
        if self.question or self.needs_model:
            return "a letter, then Enter" if self.question else "NAME [URL]"
        if self.status and self.status.busy:
            return "Ask while it works: Enter steers, Alt+Enter queues, Esc interrupts"
        return "Ask anything, @file, /command, !shell"

    def entered(self, text: str, queue: bool) -> None:
        if not text.strip():
            return
        self.terminal.write(self.label() + printable(text).replace("\n", "\n  "), "bold")
        if self.question and (answer := _answer(self.question, text)):
            self.question = None
            self.typed.put_nowait(answer)
            return
        self.terminal.remember(text)
        if self.needs_model and not text.startswith(("/", "!")):
            text = f"/model {text}"
        if text.strip() == "/help":
            self.terminal.write(KEYS)
        self.typed.put_nowait(Submit(text, queue))
        if self.question:
            self.terminal.write(f"Still waiting for an answer: {printable(self.question.title)}", "warning")
            self.transcript.offer(self.question)

    def interrupt(self) -> bool:
        """Whether there was anything to interrupt."""
        self.typed.put_nowait(Interrupt())
        return bool(self.question or (self.status and self.status.busy))

    def quit(self) -> None:
        self.typed.put_nowait(Interrupt())
        self.typed.put_nowait(Submit("/quit"))

    async def complete(self, text: str) -> "list[Completion]":
        from harness.agent.completion import Completer
        from harness.plain.commands import COMMANDS

        if self.engine is None:
            return []
        self.completer = self.completer or Completer(self.engine, COMMANDS)
        return await self.completer.complete(text)


def _answer(question: Question, text: str) -> Answer | None:
    """Only a choice's own letter is an answer, so a message that was being typed cannot approve anything."""
    word, *rest = text.strip().split(maxsplit=1)
    key = WORDS.get(word.lower().rstrip(","), word.lower())
    for choice in question.choices:
        if choice.key.lower() == key and (choice.takes_text or not rest):
            return Answer(question.id, choice.id, "".join(rest))
    return None
