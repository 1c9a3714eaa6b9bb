"""The base of every widget that draws its own lines."""

from typing import TYPE_CHECKING, cast

from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from harness.tui.drawing.look import Look
from harness.tui.keys import Keymap

if TYPE_CHECKING:
    from harness.tui.app import HarnessApp


class Drawn(Widget):
    """Subclasses write `draw`, and call `redraw` after a change. Only the lines that differ reach the terminal."""

    ALLOW_SELECT = False
    FITS = False  # whether the height follows the number of lines

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.shown: list[Strip] = []
        self._ground = 0, Style()

    @property
    def look(self) -> Look:
        return cast("HarnessApp", self.app).look

    @property
    def keymap(self) -> Keymap:
        return cast("HarnessApp", self.app).keymap

    def draw(self, width: int, height: int) -> list[Strip]:
        raise NotImplementedError

    def redraw(self) -> None:
        width, height = self.size
        if self.FITS and not width and isinstance(self.parent, Widget):
            width = self.parent.size.width  # it has no size while it is empty
        if not width:
            return
        old, self.shown = self.shown, self.draw(width, height)
        if self.FITS and len(old) != len(self.shown):
            self.styles.height = len(self.shown)
        changed = [y for y in range(max(len(old), len(self.shown))) if old[y : y + 1] != self.shown[y : y + 1]]
        if changed:
            self.refresh(Region(0, changed[0], width, changed[-1] - changed[0] + 1))

    def render_lines(self, crop: Region) -> list[Strip]:
        self._ground = self.size.width, self.visual_style.rich_style  # too slow to look up for every line
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        line = self.shown[y] if y < len(self.shown) else Strip([])
        return line.adjust_cell_length(self._ground[0]).apply_style(self._ground[1])

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.redraw())

    def on_resize(self) -> None:
        self.redraw()

    def watch_has_focus(self, _has_focus: bool) -> None:
        self.redraw()

    async def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("action"):
            event.stop()
            await self.run_action(action)


class Paragraph(Drawn):
    FITS = True

    def __init__(self, text: Text) -> None:
        super().__init__()
        self.text = text

    def draw(self, width: int, height: int) -> list[Strip]:
        return self.look.lines(self.text, width)
