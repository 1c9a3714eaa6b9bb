"""Textual's OptionList as the pickers and the completion menu use it."""

from collections.abc import Callable, Iterable

from rich.segment import Segment
from textual import events
from textual.css.styles import RulesMap
from textual.strip import Strip
from textual.style import Style
from textual.visual import RenderOptions, Visual
from textual.widgets import OptionList

from harness.tui.base import BaseApp

DrawLine = Callable[[int], Strip]  # takes the width


class OptionLine(Visual):
    """An option of one line. It is never read as markup, and is drawn only once it is in view."""

    def __init__(self, draw: DrawLine) -> None:
        self.draw = draw

    def render_strips(self, width: int, height: int | None, style: Style, options: RenderOptions) -> list[Strip]:
        return [self.draw(width).apply_style(style.rich_style)]

    def get_optimal_width(self, rules: RulesMap, container_width: int) -> int:
        return container_width

    def get_height(self, rules: RulesMap, width: int) -> int:
        return 1


class MarkedList(OptionList, can_focus=False):
    """A list that is steered from a text field, which keeps the keyboard.

    The highlighted option gets a mark as well as a tint, so that it shows without colour. Each line must start
    with blanks for the mark to cover.
    """

    DEFAULT_CSS = """
    MarkedList {
        background: $background;
        overflow-y: hidden;
        & > .option-list--option-highlighted, & > .option-list--option-hover {
            color: $foreground; background: $background; text-style: none;
        }
    }
    """
    app: BaseApp

    def __init__(self, mark: str) -> None:
        super().__init__(markup=False, compact=True)
        self.mark = mark

    def show(self, lines: Iterable[DrawLine], highlighted: int | None = 0) -> None:
        self.set_options(OptionLine(line) for line in lines)
        self.highlighted = highlighted

    def render_line(self, y: int) -> Strip:
        line = super().render_line(y)
        if self.scroll_offset.y + y != self.highlighted:
            return line
        look = self.app.look
        blanks, text = line.crop(0, len(self.mark)), line.crop(len(self.mark))
        blank_style = next(iter(blanks)).style if blanks else None  # it makes the mark clickable too
        mark = Segment.apply_style([Segment(self.mark, look.styles["primary"])], blank_style)
        return look.shade_line(Strip([*mark, *text]), line.cell_length, "chosen")

    def on_click(self, event: events.Click) -> None:
        """OptionList raises on a click at an option that a key in the same burst has just removed."""
        if event.style.meta.get("option", 0) >= self.option_count:
            event.prevent_default()
