"""The dialogs that the others are made of: a searchable list, and a line of input."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.widgets import Input

from harness.records.text import printable
from harness.tui.drawing.look import clickable, dotted, hint, one_line
from harness.tui.widgets.drawn import Drawn, Paragraph

if TYPE_CHECKING:
    from harness.tui.app import HarnessApp

Result = TypeVar("Result")


class Option(NamedTuple):
    value: str
    label: str
    detail: str = ""


class Picked(NamedTuple):
    value: str
    key: str = "enter"


class Dialog(ModalScreen[Result | None]):
    DEFAULT_CSS = """
    Dialog {
        align: center top;
        background: $background 60%;
        & > Vertical {
            width: 88; max-width: 96%; height: auto; margin-top: 2; padding: 0 1;
            border: round $primary; background: $background;
        }
        Paragraph { height: 1; }
        Input, Input:focus { height: 1; margin: 1 0; padding: 0 1; background: $surface; background-tint: transparent; }
        Input > .input--placeholder { color: $text-muted; }
        Options { height: 1; }
    }
    """
    BINDINGS = [("escape,ctrl+c", "close")]
    app: "HarnessApp"

    def __init__(self, title: str, note: str, entry: Input) -> None:
        super().__init__()
        self.heading = Paragraph(Text.assemble(one_line(title, "bold"), (note and f"\n{printable(note)}", "muted")))
        self.entry = entry
        entry.cursor_blink = False

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_close()

    def action_close(self, result: Result | None = None) -> None:
        if self.is_active:  # a doubled key must not close the screen underneath
            self.dismiss(result)


class Ask(Dialog[str]):
    def __init__(self, title: str, note: str = "", value: str = "", placeholder: str = "", hide: bool = False) -> None:
        entry = Input(printable(value), placeholder, password=hide, compact=True, select_on_focus=False)
        super().__init__(title, note, entry)

    def compose(self) -> ComposeResult:
        yield Vertical(self.heading, self.entry, Paragraph(dotted(hint("enter", "confirm"), hint("esc", "cancel"))))

    def on_input_submitted(self) -> None:
        if text := self.entry.value.strip():
            self.action_close(text)


class Options(Drawn):
    FITS = True

    def __init__(self, options: Sequence[Option], cursor: int) -> None:
        super().__init__()
        self.options, self.cursor = options, cursor
        self._rows = len(options)  # the dialog keeps its height while the list narrows

    def draw(self, width: int, height: int) -> list[Strip]:
        count = max(min(self._rows, self.app.size.height - 13, 18), 1)
        first = max(min(self.cursor - count // 2, len(self.options) - count), 0)
        lines = [] if self.options else [self.look.line(Text("  Nothing here", "muted"), width)]
        for index, option in enumerate(self.options[first : first + count], first):
            chosen = index == self.cursor
            label = Text.assemble(("› " if chosen else "  ", "primary"), one_line(option.label))
            detail = one_line(option.detail, "muted")
            detail.truncate(max(width - label.cell_len - 3, width // 2), overflow="ellipsis")
            line = self.look.line(clickable(label, f"screen.pick({index})"), width, detail + " ")
            lines += self.look.shade([line], width, "chosen") if chosen else [line]
        place = f"{self.cursor + 1} of {len(self.options):,} " if len(self.options) > count else ""
        return [*lines, *[Strip([])] * (count - len(lines)), self.look.line(Text(), width, Text(place, "muted"))]


class Picker(Dialog[Picked]):
    """`keys` are more ways to pick, by their meaning. With `free`, what was typed is an option too."""

    def __init__(
        self,
        title: str,
        options: Sequence[Option],
        *,
        note: str = "",
        current: str | None = None,
        keys: dict[str, str] | None = None,
        free: str = "",
        preview: Callable[[str], None] | None = None,
    ) -> None:
        super().__init__(title, note, SearchInput(placeholder="Type to search", compact=True))
        self.options, self.keys, self.free, self.preview = options, keys or {}, free, preview
        self.list = Options(options, next((at for at, option in enumerate(options) if option.value == current), 0))
        self._searched = ""

    def compose(self) -> ComposeResult:
        hints = (hint(key, meaning) for key, meaning in ({"enter": "choose"} | self.keys | {"esc": "close"}).items())
        yield Vertical(self.heading, self.entry, self.list, Paragraph(dotted(*hints)))

    def on_input_changed(self) -> None:
        self._search()

    def _search(self) -> None:
        """Every word must occur. Matches in the label come before those in the detail."""
        if (typed := self.entry.value.strip()) == self._searched:
            return
        self._searched, words = typed, typed.casefold().split()
        found = [o for o in self.options if all(word in f"{o.label} {o.detail}".casefold() for word in words)]
        found.sort(key=lambda option: not all(word in option.label.casefold() for word in words))
        if typed and self.free and all(option.value != typed for option in found):
            found.append(Option(typed, typed, self.free))
        self.list.options, self.list.cursor = found, 0
        self._move(0)

    def take_key(self, key: str) -> bool:
        self._search()
        if count := {"up": -1, "down": 1, "pageup": -10, "pagedown": 10}.get(key):
            self._move(count)
        elif key == "enter" or key in self.keys:
            self.action_pick(self.list.cursor, key)
        else:
            return False
        return True

    def on_mouse_scroll_up(self) -> None:
        self._move(-1)

    def on_mouse_scroll_down(self) -> None:
        self._move(1)

    def _move(self, count: int) -> None:
        self.list.cursor = max(min(self.list.cursor + count, len(self.list.options) - 1), 0)
        if self.preview and self.list.options:
            self.preview(self.list.options[self.list.cursor].value)
        self.list.redraw()

    def action_pick(self, index: int, key: str = "enter") -> None:
        if index < len(self.list.options):
            self.action_close(Picked(self.list.options[index].value, key))


async def confirmed(app: "HarnessApp", question: str, yes: str) -> bool:
    picked = await app.push_screen_wait(Picker(question, [Option("", "Keep it"), Option("yes", yes)]))
    return bool(picked and picked.value)


class SearchInput(Input):
    def on_key(self, event: events.Key) -> None:
        if isinstance(self.screen, Picker) and self.screen.take_key(event.key):
            event.stop()
            event.prevent_default()
