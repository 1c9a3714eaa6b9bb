"""The chosen step: its facts, and one of several views of its request."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from rich.segment import Segment
from rich.text import Text
from textual.binding import Binding
from textual.strip import Strip

from harness.inspection import report
from harness.inspection.inspection import Inspection
from harness.inspection.report import LAYER_TONES, Line, Tone
from harness.tui.drawing.look import LAYER_STYLES, Look
from harness.tui.widgets.drawn import Drawn
from harness.tui.widgets.scroller import Scroller

VIEWS: dict[str, Callable[[Inspection, int], list[Line]]] = {
    "Items": report.items,
    "Left out": report.left_out,
    "Diff": lambda inspection, _: report.diff(inspection),
    "Request": lambda inspection, _: report.request(inspection),
    "Raw": lambda inspection, _: report.raw(inspection),
    "Reply": lambda inspection, _: report.reply(inspection),
}
STYLES: dict[Tone, str] = {
    "plain": "",
    "heading": "bold",
    "muted": "muted",
    "added": "",
    "removed": "",
    "error": "error",
    "warning": "warning",
    **{tone: f"bold {style}" for tone, style in zip(LAYER_TONES, LAYER_STYLES, strict=True)},
}
SIGNS = {"added": "success", "removed": "error"}
LONGEST_BLOCK = 4000  # characters that are wrapped at once
MIN_WRAPPED_WIDTH = 10  # a hanging indent that would leave less is dropped


@dataclass(eq=False, slots=True)
class ReportBlock:
    """One line of a report, with the words of a search marked."""

    line: Line
    sought: Collection[str] = ()

    def draw(self, look: Look, width: int) -> list[Strip]:
        rows = self._wrapped(look, width)
        if self.line.tone in SIGNS:
            return look.shade(rows, width, self.line.tone)
        return rows

    def _wrapped(self, look: Look, width: int) -> list[Strip]:
        line = self.line
        text = Text.assemble((line.text, STYLES[line.tone]), (line.aside, "muted"))
        if line.tone in SIGNS:
            text.stylize(SIGNS[line.tone], 0, 1)
        if self.sought:
            text.highlight_words(self.sought, "reverse", case_sensitive=False)
        if text.cell_len <= width:
            return [Strip(text.render(look.console))]
        hang = line.hang
        if hang >= width - MIN_WRAPPED_WIDTH:
            hang = 0
        # `hang` counts cells, and a wide character takes two.
        cut = len(Strip([Segment(text.plain[:hang])]).crop(0, hang).text)
        first, *rest = look.lines(text[cut:], width - hang)
        return [Strip([*text[:cut].render(look.console), *first]), *(Strip.blank(hang) + row for row in rest)]


class FixedLines(Drawn):
    """A few lines that are always in view."""

    AUTO_HEIGHT = True

    def __init__(self, id: str) -> None:
        super().__init__(id)
        self.lines: Sequence[Line] = ()

    def show(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        self.redraw()

    def draw(self, width: int, height: int) -> list[Strip]:
        return [row for line in self.lines for row in ReportBlock(line).draw(self.look, width)]


class ReportView(Scroller, can_focus=True):
    """Shows one of the VIEWS of a step."""

    BINDINGS = [
        Binding("up,k", "lines(-1)"),
        Binding("down,j", "lines(1)"),
        Binding("home", "first"),
        Binding("end", "last"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.inspection: Inspection | None = None
        self.view = next(iter(VIEWS))
        self.sought: Collection[str] = ()
        self.lines: list[Line] = []
        self._filled_width = 0

    def fill(self, keep_place: bool = False) -> None:
        if not self.inspection:
            return
        self._filled_width = self.size.width
        self.lines = VIEWS[self.view](self.inspection, self.text_width)
        self.blocks = [ReportBlock(part, self.sought) for line in self.lines for part in _parts(line)]
        block = 0
        if keep_place and self.top:
            block = min(self.top[0], len(self.blocks) - 1)
        self.show((block, 0))

    def clear(self) -> None:
        self.inspection = None
        self.lines = []
        self.blocks = []
        self.redraw()

    def show_last_match(self) -> None:
        for index in reversed(range(len(self.blocks))):
            block = self.blocks[index]
            if isinstance(block, ReportBlock) and self._holds(block.line.text):
                row = max((at for at, line in enumerate(self.lines_of(index)) if self._holds(line.text)), default=0)
                self.show((index, row))
                if self.top == (index, row):  # show some of what leads up to it
                    self.scroll_lines(-(self.size.height // 3))
                return

    def _holds(self, text: str) -> bool:
        return any(spelling in text.lower() for spelling in self.sought)

    def on_resize(self) -> None:
        if self.size.width != self._filled_width:
            self.fill(keep_place=True)

    def action_lines(self, count: int) -> None:
        self.scroll_lines(count)

    def action_first(self) -> None:
        self.show((0, 0))

    def action_last(self) -> None:
        self.show(None)


def _parts(line: Line) -> Iterator[Line]:
    if len(line.text) <= LONGEST_BLOCK:
        yield line
    else:
        for start in range(0, len(line.text), LONGEST_BLOCK):
            yield line._replace(text=line.text[start : start + LONGEST_BLOCK])
