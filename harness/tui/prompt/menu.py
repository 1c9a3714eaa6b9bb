"""The completions above the prompt."""

from functools import partial
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.text import Text
from textual.strip import Strip

from harness.tui.widgets.options import MarkedList

if TYPE_CHECKING:
    from harness.frontend.completion import Completion

MAX_ROWS = 8
MARK = " › "
COLUMN_GAP = 2


class CompletionMenu(MarkedList):
    def __init__(self) -> None:
        super().__init__(MARK)
        self.completions: list[Completion] = []
        self.typed = ""  # the text that they complete

    def offer(self, typed: str, completions: "list[Completion]") -> None:
        if not completions and not self.completions:
            return  # as for most keys, which must not cost a layout
        self.typed = typed
        self.completions = completions
        self.styles.height = min(len(completions), MAX_ROWS)
        label_width = max((cell_len(completion.label) for completion in completions), default=0)
        self.show(partial(self._draw_completion, completion, label_width) for completion in completions)

    def close(self) -> None:
        self.offer("", [])

    def _draw_completion(self, completion: "Completion", label_width: int, width: int) -> Strip:
        column = min(label_width, width // 2)
        padding = " " * (max(column - cell_len(completion.label), 0) + COLUMN_GAP)
        text = Text.assemble(" " * len(MARK), completion.label, padding, (completion.detail, "muted"))
        return self.app.look.line(text, width)
