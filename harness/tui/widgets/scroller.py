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
STRIDE = 1 << 24  # Textual's selections count lines, so a place is packed into one number
WHEEL_LINES = 3


class Drawable(Protocol):
    def draw(self, look: Look, width: int) -> Sequence[Strip]: ...


class Scroller(Drawn):
    ALLOW_SELECT = True
    MARGIN = 0  # columns of marks on the left, which a copy leaves out
    FOLLOWS = False  # whether reaching the end keeps the view there

    def __init__(self, blocks: Sequence[Drawable] = (), id: str | None = None) -> None:
        super().__init__(id)
        self.blocks = blocks
        self.top: Place | None = None if self.FOLLOWS else (0, 0)  # None follows the end
        self.places: list[Place] = []  # of the lines in view
        self._cache: LRUCache[Drawable, Sequence[Strip]] = LRUCache(200)
        self._cached_for: tuple[Look, int] | None = None
        self._pointing = True

    def lines_of(self, index: int) -> Sequence[Strip]:
        block, setting = self.blocks[index], (self.look, max(self.size.width - 2, 12))
        if setting != self._cached_for:
            self._cached_for = setting
            self._cache.clear()
        if (lines := self._cache.get(block)) is None:
            lines = self._cache[block] = block.draw(*setting)
        return lines

    def forget(self, block: Drawable | None = None) -> None:
        """Says that a block has changed, or that all have."""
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
        self.scroll_lines(count * max(self.size.height - 2, 1))

    def show(self, top: Place | None) -> None:
        if top and len(self._places_from(top, self.size.height + 1)) <= self.size.height:
            top = None if self.FOLLOWS else self._last_page()
        self.top = top
        self.redraw()

    def draw(self, width: int, height: int) -> list[Strip]:
        if self.top and self.top[0] >= len(self.blocks):
            self.top = None
        self.places = self._places_from(self.top or self._last_page(), height)
        thumb = self._thumb(height)
        mark = Strip([Segment("▐", self.look.styles["rule"])], 1)
        lines = [self.draw_line(place) for place in self.places]
        return [line.adjust_cell_length(width - 1) + mark if y in thumb else line for y, line in enumerate(lines)]

    def draw_line(self, place: Place) -> Strip:
        line = self.lines_of(place[0])[place[1]]
        if span := self.text_selection and self.text_selection.get_span(place[0] * STRIDE + place[1]):
            text = line.text
            start, end = (Segment(text[:at]).cell_length for at in (span[0], len(text) if span[1] < 0 else span[1]))
            inside = Segment.apply_style(line.crop(start, end), post_style=self.look.styles["chosen"])
            line = Strip([*line.crop(0, start), *inside, *line.crop(end)])
        return line

    def render_line(self, y: int) -> Strip:
        line = super().render_line(y)
        if self.places and self._pointing:
            index, number = self.places[min(y, len(self.places) - 1)]
            return line.apply_offsets(0, index * STRIDE + number + max(y + 1 - len(self.places), 0))
        return line

    def render_lines(self, crop: Region) -> list[Strip]:
        """Only a look-up of what is under the mouse needs offsets, and they would triple the cost of painting."""
        self._pointing = False
        try:
            return super().render_lines(crop)
        finally:
            self._pointing = True

    def selection_updated(self, selection: Selection | None) -> None:
        self.redraw()

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        if not self.places:
            return None
        first = divmod(selection.start.y, STRIDE) if selection.start else self.places[0]
        last = divmod(selection.end.y, STRIDE) if selection.end else self.places[-1]
        picked = []
        for index in range(first[0], min(last[0] + 1, len(self.blocks))):
            for number in range(len(lines := self.lines_of(index))):
                if first <= (index, number) <= last and (span := selection.get_span(index * STRIDE + number)):
                    text = lines[number].text
                    picked.append(text[max(span[0], self.MARGIN) : None if span[1] < 0 else span[1]].rstrip())
        return "\n".join(picked), "\n"

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.scroll_lines(-WHEEL_LINES)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.scroll_lines(WHEEL_LINES)

    def _last_page(self) -> Place:
        return self._moved((len(self.blocks), 0), -self.size.height)

    def _moved(self, place: Place, count: int) -> Place:
        index, number = min(place[0], len(self.blocks)), place[1] + count
        while number < 0 and index > 0:
            index -= 1
            number += len(self.lines_of(index))
        while index < len(self.blocks) and number >= len(self.lines_of(index)):
            number -= len(self.lines_of(index))
            index += 1
        return index, max(number, 0)

    def _places_from(self, top: Place, count: int) -> list[Place]:
        (index, first), places = top, list[Place]()
        while index < len(self.blocks) and len(places) < count:
            places += [(index, number) for number in range(first, len(self.lines_of(index)))[: count - len(places)]]
            index, first = index + 1, 0
        return places

    def _thumb(self, height: int) -> range:
        """The rows of the scroll mark. It takes all blocks to be equally long, and hides while following."""
        if not self.places or (self.top is None and self.FOLLOWS) or (self.places[0] == (0, 0) and self.at_end):
            return range(0)
        start, end = (
            (index + number / len(self.lines_of(index))) / len(self.blocks)
            for index, number in (self.places[0], self.places[-1])
        )
        return range(int(start * height), height if self.at_end else int(end * height) + 1)
