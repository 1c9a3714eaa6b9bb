"""The main screen: it lays the parts out, hands each the events that it draws, and runs the actions."""

import importlib
import time
from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widgets import Static

from harness.agent.protocol import (
    Answer,
    Draft,
    Interrupt,
    NeedsModel,
    Notice,
    Page,
    Question,
    Settled,
    Signal,
    Status,
)
from harness.errors import HarnessError
from harness.records.events import Event
from harness.tui.bars import Activity, Header, StatusLine
from harness.tui.conversation.view import Conversation
from harness.tui.dialogs.registry import COMMANDS, DIALOGS
from harness.tui.keys import ACTIONS, Scope
from harness.tui.layers.panes import Layers
from harness.tui.prompt.editor import Prompt
from harness.tui.prompt.menu import Menu

if TYPE_CHECKING:
    from harness.tui.app import HarnessApp
    from harness.tui.prompt.approval import Approval

WIDE = 100  # columns from which the layers fit beside the conversation
TALL = 30  # rows from which there is room for margins
NEXT_MODE = {"ask": "auto-edit", "auto-edit": "plan"}  # "auto" is never one stray key away
QUIT_SECONDS = 2


class MainScreen(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = "Prompt"
    DEFAULT_CSS = """
    MainScreen {
        Header, StatusLine, Activity { height: 1; }
        Menu { height: 0; }
        Conversation { height: 1fr; margin: 1 0 1 1; }
        Layers { width: 36%; min-width: 42; max-width: 68; padding-top: 1; border-left: solid $panel; }
        #entry { height: auto; border-bottom: solid $panel; }
        #mark { width: 3; padding-left: 1; color: $primary; text-style: bold; }
        #mark.away { color: $text-muted; }
        Prompt { height: auto; max-height: 35vh; padding: 0; background: $background; scrollbar-size-vertical: 1; }
        Prompt .text-area--placeholder { color: $text-muted; }
        Prompt:ansi .text-area--cursor { color: ansi_default; background: ansi_default; }
        &.short Conversation, &.short Approval { margin-top: 0; margin-bottom: 0; }
        &.layers-only #talk { display: none; }
        &.layers-only Layers { width: 1fr; max-width: 100%; min-width: 0; border: none; padding-top: 0; }
    }
    """
    app: "HarnessApp"

    def __init__(self) -> None:
        super().__init__()
        self.header, self.activity, self.status_line = Header(), Activity(), StatusLine()
        self.conversation, self.panes, self.prompt = Conversation(), Layers(), Prompt(Menu())
        self.approval: Approval | None = None
        self.status: Status | None = None
        self._panes_hidden = False
        self._cancelled_at = 0.0

    def compose(self) -> ComposeResult:
        entry = Horizontal(Static("❯", id="mark"), self.prompt, id="entry")
        yield self.header
        yield Horizontal(Vertical(self.conversation, self.activity, self.prompt.menu, entry, id="talk"), self.panes)
        yield self.status_line

    @property
    def busy(self) -> bool:
        return bool(self.status and self.status.busy)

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
            self.approval.remove()
        self.approval = Approval(question, self.prompt.text) if question else None
        if self.approval:
            self.mount(self.approval, after=self.conversation)
            if not self.prompt.has_focus:
                self.status_line.flash(f"A question is waiting; {self.app.keymap.label('interrupt')} goes to it")
        self._fit()

    def send_draft(self, queue: bool) -> None:
        if self.approval and not queue:
            self.approval.typed(self.prompt.draft)
            if answer := self.approval.pending():
                if self.approval.settled():
                    self.prompt.take()
                    self._answer(answer)
                return
            self.approval.settled()
        if (text := self.prompt.take()).strip():
            self.app.remember(text)
            self.submit(text, queue)

    def submit(self, text: str, queue: bool = False) -> None:
        """Commands that need a screen of their own are opened here. The engine takes the rest."""
        name, _, rest = text.strip().partition(" ")
        command = COMMANDS.get(name[1:]) if name.startswith("/") else None
        if command and (command.usage or not rest):
            self.open_dialog(command.dialog, *rest.split()[:1])
        else:
            self.app.submit(text, queue)
            self.conversation.show(None)

    def _answer(self, answer: Answer) -> None:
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

        self.run_worker(run())

    @property
    def scope(self) -> Scope:
        """Where the keyboard is."""
        return (
            "layers"
            if self.focused is self.panes
            else "conversation"
            if self.focused is self.conversation
            else "prompt"
        )

    async def press(self, event: events.Key) -> None:
        """Finishes with each key before the next. Bindings would lag behind text that arrives in the same burst."""
        key, scope, keymap = event.key, self.scope, self.app.keymap
        focused, empty = self.focused or self.prompt, scope == "prompt" and not self.prompt.text
        if scope == "prompt" and await self.prompt.menu_key(key):
            return
        if self.approval and empty and key in ("up", "down"):
            self.approval.move(1 if key == "down" else -1)
        elif action := keymap.action(scope, key) or keymap.action("anywhere", key):
            await self.perform(action)
        elif event.is_printable or key == "tab":
            self.go_to_prompt()
            self.prompt.type(event.character or "" if event.is_printable else "")
        elif empty and key == "ctrl+d":
            self.action_quit()
        elif bound := focused._bindings.key_to_bindings.get(key):
            await focused.run_action(bound[0].action)

    async def perform(self, action: str) -> None:
        scope = ACTIONS[action].scope
        if scope == "layers":
            self.panes.action_row(action)
        elif action in DIALOGS:
            self.open_dialog(action)
        else:
            await {"anywhere": self, "prompt": self.prompt, "conversation": self.conversation}[scope].run_action(action)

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
        wide, visited = self.app.size.width >= WIDE, self.focused is self.panes
        self.panes.display = visited or (wide and not self._panes_hidden)
        self.set_class(visited and not wide, "layers-only")
        self.set_class(self.app.size.height < TALL, "short")
        self.status_line.summarise_layers = not self.panes.display
        self.status_line.place = "question" if self.approval and self.scope == "prompt" else self.scope
        self.query_one("#mark").set_class(self.scope != "prompt", "away")
        self.status_line.redraw()

    def go_to_prompt(self) -> None:
        if self.focused is not self.prompt:
            self.remove_class("layers-only")
            self.set_focus(self.prompt)

    def action_perform(self, action: str) -> None:
        self.call_next(self.perform, action)

    def action_answer(self, question: int, choice: str) -> None:
        if self.approval and self.approval.question.id == question:
            self._answer(Answer(question, choice))

    def action_complete(self, index: int) -> None:
        self.prompt.complete(index)

    def action_interrupt(self) -> None:
        if self.scope != "prompt":
            self.go_to_prompt()
            return
        self.clear_selection()
        self.app.send(Interrupt())
        if self.approval:
            self._answer(Answer(self.approval.question.id, self.approval.question.choices[-1].id))

    def action_cancel(self) -> None:
        if self.prompt.selected_text:
            self.app.copy_to_clipboard(self.prompt.pastes.unfold(self.prompt.selected_text))
        elif self.prompt.text:
            self.prompt.remember(self.prompt.take())
        elif time.monotonic() - self._cancelled_at < QUIT_SECONDS:
            self.action_quit()
        else:
            self._cancelled_at = time.monotonic()
            self.go_to_prompt()
            self.action_interrupt()
            self.status_line.flash(f"Press {self.app.keymap.label('cancel')} again to quit")

    def action_layers(self) -> None:
        if self.focused is self.panes:
            self.go_to_prompt()
        else:
            self.panes.display = True
            self.set_focus(self.panes)

    def action_toggle_layers(self) -> None:
        if self.app.size.width < WIDE:
            self.action_layers()
        else:
            self._panes_hidden = self.panes.display
            self.go_to_prompt()
            self._fit()

    def action_browse(self) -> None:
        self.remove_class("layers-only")
        self.set_focus(self.prompt if self.focused is self.conversation else self.conversation)

    def action_mode(self) -> None:
        if self.status:
            self.app.submit(f"/mode {NEXT_MODE.get(self.status.mode, 'ask')}")

    def action_expand(self) -> None:
        self.conversation.expand_all()

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self.conversation.transcript.last_reply())

    def action_page_up(self) -> None:
        self._page(-1)

    def action_page_down(self) -> None:
        self._page(1)

    def _page(self, count: int) -> None:
        body = self.approval.body if self.approval else None
        if self.focused is self.panes:
            self.panes.action_move(count * 10)
        elif body and not self.conversation.top and (not body.at_end if count > 0 else body.top != (0, 0)):
            body.scroll_pages(count)
        else:
            self.conversation.scroll_pages(count)

    def action_top(self) -> None:
        self.conversation.show((0, 0))

    def action_bottom(self) -> None:
        self.conversation.show(None)

    def action_suspend(self) -> None:
        self.app.action_suspend_process()

    def action_quit(self) -> None:
        self.app.exit()
