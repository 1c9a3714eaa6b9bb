"""A scrolling list of blocks whose cost does not grow with its length.

The position is a block and a line in it, so nothing out of view is ever measured, and nothing that grows
or arrives elsewhere can move the view.
"""

from collections.abc import Sequence
from typing import Protocol

from rich.segment import Segment
from textual import events
from textual.cache import LRUCache
from textual.geometry import Region
from textual.selection import Selection
from textual.strip import Strip

from harness.tui.drawing.look import Look
from harness.tui.widgets.drawn import Drawn

Place = tuple[int, int]  # a block, and a line in it
LINES_A_BLOCK = 1 << 24  # Textual's selections count lines, so a place is packed into one number
WHEEL_LINES = 3
CACHED_BLOCKS = 200
SCROLL_MARK_COLUMNS = 2
MIN_TEXT_WIDTH = 12
PAGE_OVERLAP = 2  # lines that stay in view when a page is turned


class Drawable(Protocol):
    def draw(self, look: Look, width: int) -> Sequence[Strip]: ...


class Scroller(Drawn):
    ALLOW_SELECT = True
    MARK_COLUMNS = 0  # columns of marks on the left, which a copy leaves out
    FOLLOWS_END = False  # whether reaching the end keeps the view there

    def __init__(self, blocks: Sequence[Drawable] = (), id: str | None = None) -> None:
        super().__init__(id)
        self.blocks = blocks
        self.top: Place | None = None if self.FOLLOWS_END else (0, 0)  # None follows the end
        self.places: list[Place] = []  # of the lines in view
        self._cache: LRUCache[Drawable, Sequence[Strip]] = LRUCache(CACHED_BLOCKS)
        self._cached_for: tuple[Look, int] | None = None
        self._needs_offsets = True

    @property
    def text_width(self) -> int:
        return self.size.width - SCROLL_MARK_COLUMNS

    def lines_of(self, index: int) -> Sequence[Strip]:
        block = self.blocks[index]
        setting = (self.look, max(self.text_width, MIN_TEXT_WIDTH))
        if setting != self._cached_for:
            self._cached_for = setting
            self._cache.clear()
        lines = self._cache.get(block)
        if lines is None:
            lines = block.draw(*setting)
            self._cache[block] = lines
        return lines

    def forget(self, block: Drawable | None = None) -> None:
        """Drops the cached lines of a block that has changed, or of all blocks."""
        if block is None:
            self._cache.clear()
        else:
            self._cache.discard(block)

    @property
    def at_end(self) -> bool:
        return not self.places or self._moved(self.places[-1], 1) >= (len(self.blocks), 0)

    def scroll_lines(self, count: int) -> None:
        if self.places:
            self.show(self._moved(self.places[0], count))

    def scroll_pages(self, count: int) -> None:
        self.scroll_lines(count * max(self.size.height - PAGE_OVERLAP, 1))

    def show(self, top: Place | None) -> None:
        """Scrolls `top` to the first row, as far as the end allows. None scrolls to the end."""
        if top and len(self._places_from(top, self.size.height + 1)) <= self.size.height:
            top = None if self.FOLLOWS_END else self._last_page()
        self.top = top
        self.redraw()

    def draw(self, width: int, height: int) -> list[Strip]:
        if self.top and self.top[0] >= len(self.blocks):
            self.top = None
        self.places = self._places_from(self.top or self._last_page(), height)
        thumb = self._thumb(height)
        mark = Strip([Segment("▐", self.look.styles["rule"])], 1)
        lines = []
        for y, place in enumerate(self.places):
            line = self.draw_line(place)
            if y in thumb:
                line = line.adjust_cell_length(width - 1) + mark
            lines.append(line)
        return lines

    def draw_line(self, place: Place) -> Strip:
        index, number = place
        line = self.lines_of(index)[number]
        selection = self.text_selection
        span = selection and _selected_span(selection, place, line)
        if not span:
            return line
        start, end = (Segment(line.text[:characters]).cell_length for characters in span)
        inside = Segment.apply_style(line.crop(start, end), post_style=self.look.styles["chosen"])
        return Strip([*line.crop(0, start), *inside, *line.crop(end)])

    def render_line(self, y: int) -> Strip:
        line = super().render_line(y)
        if not (self.places and self._needs_offsets):
            return line
        nearest_row = min(y, len(self.places) - 1)  # rows below the text count on from its last line
        return line.apply_offsets(0, _packed(self.places[nearest_row]) + y - nearest_row)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Only a look-up of what is under the mouse needs offsets, and they would triple the cost of painting."""
        self._needs_offsets = False
        try:
            return super().render_lines(crop)
        finally:
            self._needs_offsets = True

    def selection_updated(self, selection: Selection | None) -> None:
        self.redraw()

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        if not self.places:
            return None
        first, last = self.places[0], self.places[-1]
        if selection.start:
            first = divmod(selection.start.y, LINES_A_BLOCK)
        if selection.end:
            last = divmod(selection.end.y, LINES_A_BLOCK)
        picked = []
        for index in range(first[0], min(last[0] + 1, len(self.blocks))):
            lines = self.lines_of(index)
            for number in range(len(lines)):
                if not first <= (index, number) <= last:
                    continue
                span = _selected_span(selection, (index, number), lines[number])
                if span:
                    start, end = span
                    picked.append(lines[number].text[max(start, self.MARK_COLUMNS) : end].rstrip())
        return "\n".join(picked), "\n"

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.scroll_lines(-WHEEL_LINES)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.scroll_lines(WHEEL_LINES)

    def _last_page(self) -> Place:
        return self._moved((len(self.blocks), 0), -self.size.height)

    def _moved(self, place: Place, count: int) -> Place:
        """The place `count` lines further down, or up if `count` is negative."""
        index, number = min(place[0], len(self.blocks)), place[1] + count
        while number < 0 and index > 0:
            index -= 1
            number += len(self.lines_of(index))
        while index < len(self.blocks) and number >= len(self.lines_of(index)):
            number -= len(self.lines_of(index))
            index += 1
        return index, max(number, 0)

    def _places_from(self, top: Place, count: int) -> list[Place]:
        """The places of up to `count` lines, from `top` down."""
        index, first = top
        places: list[Place] = []
        while index < len(self.blocks) and len(places) < count:
            stop = min(len(self.lines_of(index)), first + count - len(places))
            places += [(index, number) for number in range(first, stop)]
            index += 1
            first = 0
        return places

    def _thumb(self, height: int) -> range:
        """The rows of the scroll mark. There is none while the view follows the end, or holds everything."""
        following = self.top is None and self.FOLLOWS_END
        if not self.places or following or (self.places[0] == (0, 0) and self.at_end):
            return range(0)
        first_row = int(self._share_above(self.places[0]) * height)
        if self.at_end:
            return range(first_row, height)
        return range(first_row, int(self._share_above(self.places[-1]) * height) + 1)

    def _share_above(self, place: Place) -> float:
        """An estimate that takes all blocks to be equally long, so that none out of view is measured."""
        index, number = place
        return (index + number / len(self.lines_of(index))) / len(self.blocks)


def _packed(place: Place) -> int:
    index, number = place
    return index * LINES_A_BLOCK + number


def _selected_span(selection: Selection, place: Place, line: Strip) -> tuple[int, int] | None:
    """Where the selection starts and ends in a line, in characters."""
    span = selection.get_span(_packed(place))
    if not span:
        return None
    start, end = span
    if end < 0:  # the selection goes on below
        end = len(line.text)
    return start, end
