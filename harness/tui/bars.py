"""The single lines around the conversation: the header, the agent's activity, and the status line."""

import time
from collections.abc import Sequence

from rich.text import Text
from textual.strip import Strip
from textual.timer import Timer

from harness.agent.protocol import Delta, Question, Retrying, Settled, Signal, Status
from harness.frontend import describe
from harness.records.events import Event, Replied, Sent, ToolStarted, TurnEnded
from harness.records.text import counted, thousands
from harness.tui.drawing.look import LAYER_STYLES, clickable, dotted, hint, one_line
from harness.tui.widgets.drawn import Drawn

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
MODE_STYLES = {"plan": "secondary", "ask": "muted", "auto-edit": "warning", "auto": "bold error"}
FLASH_SECONDS = 4
QUEUE_ROWS = 3


class Bar(Drawn):
    status: Status | None = None

    def update(self, status: Status) -> None:
        self.status = status
        self.redraw()


class Header(Bar):
    def draw(self, width: int, height: int) -> list[Strip]:
        left, right = Text(" harness  ", "bold primary"), Text()
        if now := self.status:
            title = dotted(one_line(now.project), now.title)
            left = Text.assemble(left, clickable(title, "screen.perform('sessions')"))
            right = clickable(Text(f"  {describe.status(now)} ", "muted"), "screen.perform('model')")
        return self.look.shade([self.look.line(left, width, right)], width, "raised")


class Activity(Bar):
    """The rule above the prompt. It says what the agent is doing, and under it what is queued."""

    FITS = True
    queued: Sequence[str] = ()
    scrolled = False
    asking = False
    _doing = ""
    _since = 0.0
    _retry: Retrying | None = None
    _timer: Timer | None = None

    def apply(self, event: Event | Signal) -> None:
        match event:
            case Retrying():
                self._retry = event
            case Sent(purpose="step") | TurnEnded():
                self._doing, self._retry = "Waiting for the model", None
            case Delta(kind):
                self._doing = "Thinking" if kind == "reasoning" else "Writing"
            case Replied(purpose="step") | ToolStarted():
                self._doing = "Working"
            case Question() | Settled():
                self.asking = isinstance(event, Question)
                self._animate_while_busy()

    def update(self, status: Status) -> None:
        if status.busy and not (self.status and self.status.busy):
            self._doing, self._since = "Working", time.monotonic()
        self.status, self.queued = status, status.queued
        self._animate_while_busy()

    def _animate_while_busy(self) -> None:
        moving = bool(self.status and self.status.busy and not self.asking)
        if moving and not self._timer:
            self._timer = self.set_interval(0.125, self.redraw)
        elif self._timer and not moving:
            self._timer.stop()
            self._timer = None
        self.redraw()

    def draw(self, width: int, height: int) -> list[Strip]:
        left, right = Text("─", "rule"), Text("─", "rule")
        if self._timer:
            elapsed = time.monotonic() - self._since
            minutes, seconds = divmod(int(elapsed), 60)
            doing = Text(describe.retry(self._retry), "warning") if self._retry else Text(self._doing)
            state = dotted(doing, "" if self._retry else f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s")
            left = Text.assemble(left, (f" {SPINNER[int(elapsed * 8) % len(SPINNER)]} ", "primary"), state, " ")
        if self.scrolled:
            latest = hint(f"↓ {self.keymap.label('bottom')}", "latest", "screen.perform('bottom')")
            right = Text.assemble(" ", latest, " ", right)
        queued = self.queued
        rows = [Text.assemble(("   queued  ", "accent"), one_line(text, "muted")) for text in queued[:QUEUE_ROWS]]
        rows += [Text(f"   and {len(queued) - QUEUE_ROWS} more", "muted")] * (len(queued) > QUEUE_ROWS)
        return [self.look.line(left, width, right, "─"), *(self.look.line(row, width) for row in rows)]


class StatusLine(Bar):
    scope = "prompt"  # where the keyboard is
    asking = False
    summarise_layers = False
    _flash: Text | None = None
    _flash_timer: Timer | None = None

    def flash(self, text: str, level: str = "info") -> None:
        self._flash = one_line(text, "primary" if level == "info" else level) if text else None
        if self._flash_timer:
            self._flash_timer.stop()
        self._flash_timer = self.set_timer(FLASH_SECONDS, lambda: self.flash("")) if text else None
        self.redraw()

    def draw(self, width: int, height: int) -> list[Strip]:
        left = Text.assemble(" ", self._flash or self._state())
        hints = self._hints()
        while hints and left.cell_len + dotted(*hints).cell_len + 4 > width:
            hints.pop()
        return [self.look.line(left, width, dotted(*hints) + " ")]

    def _state(self) -> Text:
        if not (now := self.status):
            return Text("starting", "muted")
        if self.asking and self.scope != "prompt":
            return Text("A question is waiting at the prompt", "bold warning")
        sizes = Text()
        if self.summarise_layers and now.manifest and not (now.retrieval or now.busy):
            layers = enumerate(zip(LAYER_STYLES, now.manifest.tokens, strict=True))
            sizes = Text(" ").join(
                Text.assemble((f"L{layer}", style), (f" {thousands(tokens)}", "muted"))
                for layer, (style, tokens) in layers
            )
        return dotted(
            clickable(Text(f"{now.mode} mode", MODE_STYLES[now.mode]), "screen.perform('mode')"),
            "sandbox" if now.sandbox else "" if now.sandbox is None else Text("no sandbox", "warning"),
            counted(now.jobs, "job") if now.jobs else "",
            now.retrieval,
            clickable(sizes, "screen.perform('layers')"),
        )

    def _hints(self) -> list[Text]:
        busy = self.status and self.status.busy
        meanings = {
            "conversation": {"interrupt": "back", "fold": "expand", "copy_block": "copy"},
            "layers": {"interrupt": "back", "help": "help"},
            "prompt": {"palette": "commands", "layers": "layers", "help": "help"},
            "working": {"interrupt": "interrupt", "send": "steer", "queue": "queue"},
        }["working" if busy and self.scope == "prompt" and not self.asking else self.scope]
        return [
            hint(self.keymap.label(name), meaning, f"screen.perform({name!r})")
            for name, meaning in meanings.items()
            if self.keymap.keys[name]
        ]
