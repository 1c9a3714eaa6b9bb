"""Tokens by layer, as a bar or a column. Without colour, each layer has a shade of its own."""

import bisect
import itertools
from collections.abc import Iterator, Sequence

from rich.color import Color
from rich.style import Style
from rich.text import Text

from harness.inspection.report import shaded_bar, stacked
from harness.tui.drawing.look import LAYER_STYLES

EIGHTHS = " ▁▂▃▄▅▆▇█"


def bar(tokens: Sequence[int], largest: int, cells: int, colour: bool) -> Text:
    if not colour:
        return Text(shaded_bar(tokens, largest, cells))
    lengths = zip(stacked(tokens, largest, cells), LAYER_STYLES, strict=True)
    return Text.assemble(*(("━" * length, style) for length, style in lengths))


def column(tokens: Sequence[int], largest: int, cells: int, colours: list[Color]) -> Iterator[tuple[str, Style]]:
    """From the base, to an eighth of a cell. A cell has two colours, so it shows the layers at its two ends."""
    if not colours:
        yield from ((shade, Style()) for shade in shaded_bar(tokens, largest, cells).ljust(cells))
        return
    ends = list(itertools.accumulate(stacked(tokens, largest, cells * 8)))
    for start in range(0, cells * 8, 8):
        near, far = bisect.bisect_right(ends, start), bisect.bisect_right(ends, start + 7)
        if near == len(ends):
            yield " ", Style()
        elif far == len(ends):  # the tip takes the colour at its middle
            yield EIGHTHS[ends[-1] - start], Style(color=colours[bisect.bisect_right(ends, (start + ends[-1]) // 2)])
        elif near == far:
            yield " ", Style(bgcolor=colours[near])  # a full block leaves gaps in many fonts
        else:
            yield EIGHTHS[ends[near] - start], Style(color=colours[near], bgcolor=colours[far])
