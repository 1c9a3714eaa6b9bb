"""What each key does on the main screen. The methods are named after the actions in keys.py."""

import time
from typing import TYPE_CHECKING

from textual import events

from harness.agent.protocol import Answer, Interrupt
from harness.tui.dialogs.registry import DIALOGS
from harness.tui.keys import ACTIONS

if TYPE_CHECKING:
    from harness.tui.app import HarnessApp

NEXT_MODE = {"ask": "auto-edit", "auto-edit": "plan"}  # "auto" is never one stray key away
QUIT_SECONDS = 2
PANE_PAGE = 10


class Controls:
    def __init__(self, app: "HarnessApp") -> None:
        self.app, self.main = app, app.main
        self._cancelled_at = 0.0

    async def press(self, event: events.Key) -> None:
        """Finishes with each key before the next. Bindings would lag behind text that arrives in the same burst."""
        main, key, keymap = self.main, event.key, self.app.keymap
        focused, empty = main.focused or main.prompt, main.scope == "prompt" and not main.prompt.text
        if main.scope == "prompt" and await main.prompt.menu_key(key):
            return
        if main.approval and empty and key in ("up", "down"):
            main.approval.move(1 if key == "down" else -1)
        elif action := keymap.action(main.scope, key) or keymap.action("anywhere", key):
            await self.perform(action)
        elif event.character and event.is_printable:
            main.go_to_prompt()
            main.prompt.type(event.character)
        elif key == "tab":
            main.go_to_prompt()
        elif key == "ctrl+d" and empty:
            self.quit()
        elif bound := focused._bindings.key_to_bindings.get(key):
            await focused.run_action(bound[0].action)

    async def perform(self, action: str) -> None:
        match ACTIONS[action].scope:
            case "layers":
                self.main.panes.action_row(action)
            case _ if action in DIALOGS:
                self.main.open_dialog(action)
            case "prompt":
                await self.main.prompt.run_action(action)
            case "conversation":
                await self.main.conversation.run_action(action)
            case "anywhere":
                getattr(self, action)()

    def interrupt(self) -> None:
        if self.main.scope != "prompt":
            self.main.go_to_prompt()
            return
        self.main.clear_selection()
        self.app.send(Interrupt())
        if approval := self.main.approval:
            self.main.answer(Answer(approval.question.id, approval.question.choices[-1].id))

    def cancel(self) -> None:
        prompt = self.main.prompt
        if prompt.selected_text:
            self.app.copy_to_clipboard(prompt.pastes.unfold(prompt.selected_text))
            prompt.move_cursor(prompt.cursor_location)
        elif prompt.text:
            prompt.remember(prompt.take())
        elif time.monotonic() - self._cancelled_at < QUIT_SECONDS:
            self.quit()
        else:
            self._cancelled_at = time.monotonic()
            self.main.go_to_prompt()
            self.interrupt()
            self.main.status_line.flash(f"Press {self.app.keymap.label('cancel')} again to quit")

    def layers(self) -> None:
        self.main.go_to(self.main.prompt if self.main.scope == "layers" else self.main.panes)

    def toggle_layers(self) -> None:
        if self.main.is_wide:
            self.main.panes_hidden = self.main.panes.display
            self.main.go_to(self.main.prompt)
        else:
            self.layers()

    def browse(self) -> None:
        self.main.go_to(self.main.prompt if self.main.scope == "conversation" else self.main.conversation)

    def mode(self) -> None:
        if self.main.status:
            self.app.submit(f"/mode {NEXT_MODE.get(self.main.status.mode, 'ask')}")

    def expand(self) -> None:
        self.main.conversation.expand_all()

    def copy(self) -> None:
        self.app.copy_to_clipboard(self.main.conversation.transcript.last_reply())

    def page_up(self) -> None:
        self._page(-1)

    def page_down(self) -> None:
        self._page(1)

    def _page(self, count: int) -> None:
        """An open question scrolls first, then the conversation above it."""
        main, body = self.main, self.main.approval.body if self.main.approval else None
        if main.scope == "layers":
            main.panes.action_move(count * PANE_PAGE)
        elif body and not main.conversation.top and (not body.at_end if count > 0 else body.top != (0, 0)):
            body.scroll_pages(count)
        else:
            main.conversation.scroll_pages(count)

    def top(self) -> None:
        self.main.conversation.show((0, 0))

    def bottom(self) -> None:
        self.main.conversation.show(None)

    def suspend(self) -> None:
        self.app.action_suspend_process()

    def quit(self) -> None:
        self.app.exit()
