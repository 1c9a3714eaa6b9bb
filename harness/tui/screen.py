"""The main screen: it lays the parts out, and hands each the events that it draws."""

import importlib
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Static

from harness.agent.protocol import Answer, Draft, NeedsModel, Notice, Page, Question, Settled, Signal, Status
from harness.errors import HarnessError
from harness.records.events import Event
from harness.tui.bars import Activity, Header, StatusLine
from harness.tui.conversation.view import Conversation
from harness.tui.dialogs.registry import COMMANDS, DIALOGS
from harness.tui.keys import Scope
from harness.tui.layers.panes import Layers
from harness.tui.prompt.editor import Prompt
from harness.tui.prompt.menu import Menu

if TYPE_CHECKING:
    from harness.tui.app import HarnessApp
    from harness.tui.prompt.approval import Approval

WIDE = 100  # columns from which the layers fit beside the conversation
TALL = 30  # rows from which there is room for margins


class Frame(Vertical):
    BLANK = True  # its children cover it, so it need not be painted under them


class MainScreen(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = "Prompt"
    BLANK = True
    DEFAULT_CSS = """
    MainScreen {
        Header, StatusLine, Activity { height: 1; }
        Menu { height: 0; }
        Conversation { height: 1fr; margin: 1 0 1 1; }
        Layers { width: 36%; min-width: 42; max-width: 68; padding: 1 0; border-left: solid $panel; }
        #body { layout: horizontal; }
        #entry { height: auto; border-bottom: solid $panel; }
        #mark { width: 3; padding-left: 1; color: $primary; text-style: bold; }
        #mark.away { color: $text-muted; }
        Prompt { height: auto; max-height: 35vh; padding: 0; background: $background; scrollbar-size-vertical: 1; }
        Prompt .text-area--placeholder { color: $text-muted; }
        Prompt:ansi .text-area--cursor { color: ansi_default; background: ansi_default; }
        &.short Conversation, &.short Approval { margin-top: 0; margin-bottom: 0; }
        &.layers-only #talk { display: none; }
        &.layers-only Layers { width: 1fr; max-width: 100%; min-width: 0; border: none; padding: 0; }
    }
    """
    app: "HarnessApp"

    def __init__(self) -> None:
        super().__init__()
        self.header, self.activity, self.status_line = Header(), Activity(), StatusLine()
        self.conversation, self.panes, self.prompt = Conversation(), Layers(), Prompt(Menu())
        self.approval: Approval | None = None
        self.status: Status | None = None
        self.panes_hidden = False

    def compose(self) -> ComposeResult:
        entry = Horizontal(Static("❯", id="mark"), self.prompt, id="entry")
        yield self.header
        yield Frame(Frame(self.conversation, self.activity, self.prompt.menu, entry, id="talk"), self.panes, id="body")
        yield self.status_line

    @property
    def busy(self) -> bool:
        return bool(self.status and self.status.busy)

    @property
    def is_wide(self) -> bool:
        return self.app.size.width >= WIDE

    @property
    def scope(self) -> Scope:
        """Where the keyboard is."""
        if self.focused is self.panes:
            return "layers"
        return "conversation" if self.focused is self.conversation else "prompt"

    def apply(self, event: Event | Signal) -> None:
        self.activity.apply(event)
        match event:
            case Status():
                self.status = event
                self.panes.update(event.manifest)
                for bar in (self.header, self.activity, self.status_line):
                    bar.update(event)
            case Question():
                self._ask(event)
            case Settled(question) if self.approval and self.approval.question.id == question:
                self._ask(None)
            case Draft(text):
                self.prompt.give_back(text)
            case Page():
                self.open_dialog("page", event)
            case NeedsModel():
                self.open_dialog("setup")
            case _:
                self.conversation.apply(event)
        if isinstance(event, Notice) and (self.conversation.top or self.has_class("layers-only")):
            self.status_line.flash(event.text, event.level)

    def _ask(self, question: Question | None) -> None:
        from harness.tui.prompt.approval import Approval

        if self.approval:
            self.approval.display = False
            self.set_timer(1, self.approval.remove)  # Textual raises on a click at a widget that has just gone
        self.approval = Approval(question, self.prompt.text) if question else None
        if self.approval:
            self.mount(self.approval, after=self.conversation)
        self._fit()

    def send_draft(self, queue: bool) -> None:
        if self.approval and not queue:
            self.approval.typed(self.prompt.draft)
            if answer := self.approval.pending():
                if self.approval.settled() or self.prompt.text.strip():
                    self.prompt.take()
                    self.answer(answer)
                return
            self.approval.settled()
        if (text := self.prompt.take()).strip():
            self.app.remember(text)
            self.submit(text, queue)

    def submit(self, text: str, queue: bool = False) -> None:
        """Commands that need a screen of their own are opened here. The engine takes the rest."""
        name, _, rest = text.strip().partition(" ")
        if name in COMMANDS and (name == "/theme" or not rest):
            self.open_dialog(COMMANDS[name], *rest.split()[:1])
        else:
            self.app.submit(text, queue)
            self.conversation.show(None)

    def answer(self, answer: Answer) -> None:
        self.app.send(answer)
        self._ask(None)

    def open_dialog(self, name: str, *arguments: object) -> None:
        if name == "model" and self.status and not self.status.model:
            name = "setup"

        async def run() -> None:
            module, function = DIALOGS[name].split(".")
            try:
                await getattr(importlib.import_module(f"harness.tui.dialogs.{module}"), function)(self.app, *arguments)
            except (HarnessError, OSError) as error:
                self.apply(Notice(str(error), "error"))

        self.app.hold_keys(self.run_worker(run()))

    def on_text_area_changed(self) -> None:
        if self.approval:
            self.approval.typed(self.prompt.text)

    def on_text_selected(self) -> None:
        if (text := self.get_selected_text()) and text.strip():
            self.app.copy_to_clipboard(text)

    def on_conversation_scrolled(self) -> None:
        self.activity.scrolled = self.conversation.top is not None
        self.activity.redraw()

    def on_screen_resume(self) -> None:
        if self.approval:
            self.approval.settled()  # the Enter that closed a dialog may be doubled

    def on_resize(self) -> None:
        self._fit()

    def on_descendant_focus(self) -> None:
        self._fit()

    def _fit(self) -> None:
        """Follows the terminal's width and where the keyboard is."""
        visited = self.scope == "layers"
        self.panes.display = visited or (self.is_wide and not self.panes_hidden)
        self.set_class(visited and not self.is_wide, "layers-only")
        self.set_class(self.app.size.height < TALL, "short")
        self.status_line.summarise_layers = not self.panes.display
        self.status_line.scope, self.status_line.asking = self.scope, self.approval is not None
        self.query_one("#mark").set_class(self.scope != "prompt", "away")
        self.status_line.redraw()

    def go_to(self, part: Widget) -> None:
        self.set_focus(part, scroll_visible=False)
        self._fit()

    def go_to_prompt(self) -> None:
        if self.focused is not self.prompt:
            self.go_to(self.prompt)

    async def action_perform(self, action: str) -> None:
        await self.app.controls.perform(action)

    def action_answer(self, question: int, choice: str) -> None:
        if self.approval and self.approval.question.id == question and self.approval.settled():
            self.answer(Answer(question, choice))

    def action_complete(self, index: int) -> None:
        self.prompt.complete(index)
