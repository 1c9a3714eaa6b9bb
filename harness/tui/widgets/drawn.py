"""The base of every widget that draws its own lines."""

from collections.abc import Callable

from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from harness.tui.base import BaseApp
from harness.tui.drawing.look import Look
from harness.tui.keys import Keymap


class Drawn(Widget):
    """Subclasses write `draw`, and call `redraw` after a change. Only the lines that differ reach the terminal."""

    ALLOW_SELECT = False
    AUTO_HEIGHT = False  # whether the height follows the number of lines
    app: BaseApp

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.shown: list[Strip] = []
        self._paint_width = 0
        self._paint_style = Style()

    @property
    def look(self) -> Look:
        return self.app.look

    @property
    def keymap(self) -> Keymap:
        return self.app.keymap

    def draw(self, width: int, height: int) -> list[Strip]:
        raise NotImplementedError

    def redraw(self) -> None:
        width, height = self.size
        if self.AUTO_HEIGHT and not width and isinstance(self.parent, Widget):
            width = self.parent.size.width  # it has no size while it is empty
        if not width:
            return
        old, self.shown = self.shown, self.draw(width, height)
        if self.AUTO_HEIGHT and len(old) != len(self.shown):
            self.styles.height = len(self.shown)
        changed = [y for y in range(max(len(old), len(self.shown))) if old[y : y + 1] != self.shown[y : y + 1]]
        if changed:
            self.refresh(Region(0, changed[0], width, changed[-1] - changed[0] + 1))

    def render_lines(self, crop: Region) -> list[Strip]:
        # These two are too slow to look up for every line.
        self._paint_width = self.size.width
        self._paint_style = self.visual_style.rich_style
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        line = self.shown[y] if y < len(self.shown) else Strip([])
        return line.adjust_cell_length(self._paint_width).apply_style(self._paint_style)

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.redraw())

    def on_resize(self) -> None:
        self.redraw()

    def watch_has_focus(self, _has_focus: bool) -> None:
        self.redraw()

    async def on_click(self, event: events.Click) -> None:
        action = event.style.meta.get("action")
        if action:
            event.stop()
            await self.run_action(action)


class Paragraph(Drawn):
    """A text that wraps."""

    AUTO_HEIGHT = True

    def __init__(self, text: Text) -> None:
        super().__init__()
        self.text = text

    def draw(self, width: int, height: int) -> list[Strip]:
        return self.look.lines(self.text, width)


class SplitLine(Drawn):
    """One line with a left and a right side, which `sides` gives anew at each redraw."""

    def __init__(self, sides: Callable[[], tuple[Text, Text]], id: str | None = None, filler: str = " ") -> None:
        super().__init__(id)
        self.sides = sides
        self.filler = filler

    def draw(self, width: int, height: int) -> list[Strip]:
        left, right = self.sides()
        return [self.look.line(left, width, right, self.filler)]
