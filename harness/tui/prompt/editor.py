"""The draft: a text area with history, completion and folded pastes."""

from typing import TYPE_CHECKING, cast

from rich.text import Text
from textual.content import Content
from textual.widgets import TextArea

from harness.frontend.describe import PLACEHOLDER
from harness.tui.prompt.menu import Menu
from harness.tui.prompt.pastes import MARK, Pastes

if TYPE_CHECKING:
    from harness.frontend.completion import Completer
    from harness.tui.screen import MainScreen

EDITABLE = (300, 30_000)  # lines and characters of a returned text; more is folded like a paste


class Prompt(TextArea):
    def __init__(self, menu: Menu) -> None:
        super().__init__(placeholder=Content(PLACEHOLDER), compact=True, highlight_cursor_line=False)
        self.cursor_blink = self.match_cursor_bracket = False
        self.menu, self.pastes = menu, Pastes()
        self.completer: Completer | None = None
        self.earlier: list[str] = []
        self._recalled = 0  # how far back in `earlier` the draft came from
        self._unsent = ""
        self._completed = ""

    @property
    def main(self) -> "MainScreen":
        return cast("MainScreen", self.screen)

    @property
    def draft(self) -> str:
        return self.pastes.unfold(self.text)

    @property
    def before_cursor(self) -> str:
        return self.get_text_range((0, 0), self.cursor_location)

    def set_draft(self, text: str) -> None:
        self.replace(self.pastes.fold(text, *EDITABLE), (0, 0), self.document.end, maintain_selection_offset=False)
        self._completed = self.before_cursor
        self.menu.offer("", [])

    def give_back(self, text: str) -> None:
        """Ahead of whatever was typed meanwhile."""
        self.set_draft("\n".join(filter(None, [text, self.draft])))

    def take(self) -> str:
        draft, self._recalled = self.draft, 0
        self.set_draft("")
        return draft

    def remember(self, text: str) -> None:
        self.earlier = [*(other for other in self.earlier if other != text), text]

    def get_line(self, line_index: int) -> Text:
        line = super().get_line(line_index)
        styles = self.main.app.look.styles
        line.highlight_regex(MARK, styles["secondary"])
        line.highlight_regex(r"(?<!\S)@\S+" + (r"|^/[\w:-]+(?!\S)|^!!?" if line_index == 0 else ""), styles["primary"])
        return line

    async def menu_key(self, key: str) -> bool:
        """Whether the completions took the key."""
        menu = self.menu
        if key == "tab" and self.completer and self._completed != self.before_cursor:
            await self._offer()
        if not menu.completions:
            return False
        if key in ("up", "down"):
            menu.move(1 if key == "down" else -1)
        elif key == "escape":
            menu.offer("", [])
        elif key in ("tab", "enter") and menu.typed == self.before_cursor:
            chosen = menu.completions[menu.cursor]
            if key == "enter" and menu.typed[chosen.start :] == chosen.insert.rstrip():
                return False
            self.complete(menu.cursor)
        else:
            return False
        return True

    def complete(self, index: int) -> None:
        if self.menu.typed == self.before_cursor and index < len(self.menu.completions):
            start, insert, *_ = self.menu.completions[index]
            lines = self.menu.typed[:start].split("\n")
            self.replace(
                insert, (len(lines) - 1, len(lines[-1])), self.cursor_location, maintain_selection_offset=False
            )
        self.menu.offer("", [])

    def on_text_area_selection_changed(self) -> None:
        if self.completer and self._completed != self.before_cursor:
            self.run_worker(self._offer, exclusive=True)  # type: ignore[arg-type]

    async def _offer(self) -> None:
        assert self.completer
        typed = self.before_cursor
        completions = await self.completer.complete(typed)
        if typed == self.before_cursor and typed != self._completed:
            self._completed = typed
            self.menu.offer(typed, completions)

    def type(self, text: str) -> None:
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def paste(self, pasted: str) -> None:
        text = self.pastes.take(pasted)
        attached = text.startswith("@") and not pasted.startswith("@")
        if attached and self.before_cursor[-1:].strip():
            text = text[1:] if self.before_cursor.endswith("@") else f" {text}"
        self.type(text)

    def action_send(self) -> None:
        if self.before_cursor.endswith("\\") and self.cursor_at_end_of_line:
            self.action_delete_left()
            self.action_newline()
        else:
            self.main.send_draft(queue=False)

    async def action_queue(self) -> None:
        if not self.text:
            await self.main.app.controls.perform("layers")
        elif self.main.busy:
            self.main.send_draft(queue=True)

    def action_newline(self) -> None:
        self.type("\n")

    def action_edit_last(self) -> None:
        self.main.app.submit("/edit")

    def action_undo(self) -> None:
        if self.history.undo_stack:
            self.move_cursor((0, 0))  # TextArea raises when an undo takes the cursor's line and the scrollbar away
            self.undo()

    def action_delete_left(self) -> None:
        if self.selection.is_empty and (mark := self.pastes.mark_at_end(self.before_cursor)):
            row, column = self.cursor_location
            self.delete((row, column - len(mark)), (row, column))
        else:
            super().action_delete_left()

    def action_cursor_up(self, select: bool = False) -> None:
        if select or not self.navigator.is_first_wrapped_line(self.cursor_location) or not self._recall(1):
            super().action_cursor_up(select)

    def action_cursor_down(self, select: bool = False) -> None:
        if select or not self.navigator.is_last_wrapped_line(self.cursor_location) or not self._recall(-1):
            super().action_cursor_down(select)

    def _recall(self, count: int) -> bool:
        if not 0 <= self._recalled + count <= len(self.earlier):
            return False
        if not self._recalled:
            self._unsent = self.draft
        self._recalled += count
        self.set_draft(self.earlier[-self._recalled] if self._recalled else self._unsent)
        return True
