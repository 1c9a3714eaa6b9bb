"""A long answer on a screen of its own, with search."""

from typing import TYPE_CHECKING

from rich.text import Text
from textual.app import ComposeResult
from textual.screen import Screen
from textual.strip import Strip

from harness.agent.protocol import Page
from harness.tui.dialogs.base import Ask
from harness.tui.drawing.look import dotted, hint, one_line
from harness.tui.widgets.drawn import Drawn
from harness.tui.widgets.excerpt import excerpts
from harness.tui.widgets.scroller import Place, Scroller

if TYPE_CHECKING:
    from harness.tui.app import HarnessApp


async def show_page(app: "HarnessApp", page: Page) -> None:
    await app.push_screen_wait(Pager(page))


class Caption(Drawn):
    def __init__(self, text: Text) -> None:
        super().__init__()
        self.text = text

    def draw(self, width: int, height: int) -> list[Strip]:
        return self.look.shade([self.look.line(Text(" ") + self.text, width)], width, "raised")


class PageBody(Scroller):
    found: Place | None = None

    def draw_line(self, place: Place) -> Strip:
        line = super().draw_line(place)
        return self.look.shade([line], self.size.width - 2, "chosen")[0] if place == self.found else line


class Pager(Screen[None]):
    DEFAULT_CSS = """
    Pager Caption { height: 1; }
    Pager PageBody { height: 1fr; margin: 1 0 0 2; }
    """
    BINDINGS = [
        ("escape,q,ctrl+c", "close"),
        ("up,k", "lines(-1)"),
        ("down,j", "lines(1)"),
        ("pageup,b", "pages(-1)"),
        ("pagedown,space", "pages(1)"),
        ("home,g", "go(0)"),
        ("end,G", "go(1)"),
        ("slash", "search"),
        ("n", "next"),
        ("c", "copy"),
    ]

    def __init__(self, page: Page) -> None:
        super().__init__()
        self.page, self.parts = page, excerpts(page.text, page.syntax)
        self.body, self.foot = PageBody(self.parts), Caption(Text())
        self._sought = ""
        self._say("")

    def compose(self) -> ComposeResult:
        yield Caption(one_line(self.page.title, "bold"))
        yield self.body
        yield self.foot

    def _say(self, text: str) -> None:
        hints = (hint("esc", "close", "screen.close"), hint("/", "search"), hint("n", "next"), hint("c", "copy"))
        self.foot.text = dotted(*hints, one_line(text, "primary"))
        if self.foot.is_mounted:
            self.foot.redraw()

    def on_text_selected(self) -> None:
        if text := self.get_selected_text():
            self.action_copy(text)

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss()

    def action_copy(self, text: str = "") -> None:
        self.app.copy_to_clipboard(text or self.page.text)
        self._say("Copied")

    def action_lines(self, count: int) -> None:
        self.body.scroll_lines(count)

    def action_pages(self, count: int) -> None:
        self.body.scroll_pages(count)

    def action_go(self, end: int) -> None:
        self.body.show((end * len(self.parts), 0))

    def action_search(self) -> None:
        def seek(text: str | None) -> None:
            self._sought, self.body.found = (text or "").casefold(), None
            self.action_next()

        self.app.push_screen(Ask("Search this page"), seek)

    def action_next(self) -> None:
        if not self._sought or not self.body.places:
            return
        after = self.body.found or (self.body.places[0][0], self.body.places[0][1] - 1)
        holding = [index for index, part in enumerate(self.parts) if self._sought in part.text.casefold()]
        later = (place for index in holding if index >= after[0] for place in self._matches(index) if place > after)
        self.body.found = next(later, None) or (self._matches(holding[0])[0] if holding else None)
        self._say("" if self.body.found else "Not found")
        self.body.show(self.body.found or self.body.top)

    def _matches(self, index: int) -> list[Place]:
        """A match that wraps across lines is shown by the start of its part."""
        lines = enumerate(self.body.lines_of(index))
        return [(index, number) for number, line in lines if self._sought in line.text.casefold()] or [(index, 0)]
