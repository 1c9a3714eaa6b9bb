"""The completions above the prompt."""

from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.text import Text
from textual.strip import Strip

from harness.tui.drawing.look import clickable
from harness.tui.widgets.drawn import Drawn

if TYPE_CHECKING:
    from harness.frontend.completion import Completion

ROWS = 8


class Menu(Drawn):
    FITS = True

    def __init__(self) -> None:
        super().__init__()
        self.completions: list[Completion] = []
        self.typed = ""  # the text that they complete
        self.cursor = 0

    def offer(self, typed: str, completions: "list[Completion]") -> None:
        if completions or self.completions:
            self.typed, self.completions, self.cursor = typed, completions, 0
            self.redraw()

    def move(self, count: int) -> None:
        self.cursor = (self.cursor + count) % len(self.completions)
        self.redraw()

    def draw(self, width: int, height: int) -> list[Strip]:
        first = max(min(self.cursor - ROWS // 2, len(self.completions) - ROWS), 0)
        shown = list(enumerate(self.completions))[first : first + ROWS]
        column = min(max((cell_len(completion.label) for _, completion in shown), default=0), width // 2)
        lines = []
        for index, (_, _, label, detail) in shown:
            chosen = index == self.cursor
            padding = " " * (max(column - cell_len(label), 0) + 2)
            text = Text.assemble((" › " if chosen else "   ", "primary"), label, padding, (detail, "muted"))
            line = self.look.line(clickable(text, f"screen.complete({index})"), width)
            lines += self.look.shade([line], width, "chosen") if chosen else [line]
        return lines
