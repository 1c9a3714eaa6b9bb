"""The four panes. They share the height, and one cursor moves through them all."""

import time
from typing import NamedTuple

from rich.text import Text
from textual import events
from textual.geometry import clamp
from textual.strip import Strip
from textual.timer import Timer

from harness.records.items import LAYER_NAMES
from harness.records.manifest import Manifest, Row
from harness.records.text import printable, thousands
from harness.tui.drawing.look import LAYER_STYLES, dotted, hint, meter
from harness.tui.layers import rows
from harness.tui.widgets.drawn import Drawn

LAYERS = range(len(LAYER_NAMES))
ENTRY_LAYER = 1  # it holds the goals, decisions and rules, which alone may wrap
EMPTY_HINTS = ("", "Goals, rules and your words", "Pins and the code in use", "Command output, until it expires")
HEADING = -1  # a cursor's row when it is on the pane's heading
ENTRY_EXTRA_LINES = 3  # the most that an entry may take beyond its first
WRAPPED_LINES = 3  # the most that a warning or one fact of the details may take
WARNINGS_SHARE = 1 / 3  # of the height, at most
METER_CELLS = 8
SPACED_HEIGHT = 24  # rows from which a blank line separates the panes
TALL_HEIGHT = 30  # rows from which the details get their full room
DETAIL_LINES = 9
SHORT_DETAIL_LINES = 6
# When the panes want more lines than there are, each gets lines in proportion to its weight. Ties go in this order.
PANE_WEIGHTS = {1: 3, 2: 3, 3: 3, 0: 1}
VISITED_WEIGHT = 6


class Spot(NamedTuple):
    """A place for the cursor."""

    layer: int
    row: int  # an index into the layer's rows, or HEADING


PaneLine = tuple[Strip, Spot | None]  # a line, and where a click on it puts the cursor


class LayerPanes(Drawn, can_focus=True):
    FOCUS_ON_CLICK = False  # the panes make room for details when they get the focus, which would move the row
    BINDINGS = [("up", "move(-1)"), ("down", "move(1)"), ("left", "jump(-1)"), ("right", "jump(1)")]

    def __init__(self) -> None:
        super().__init__()
        self.manifest: Manifest | None = None
        self.rows: list[list[Row]] = [[] for _ in LAYERS]
        self.cursor = Spot(ENTRY_LAYER, HEADING)
        self._merged: list[dict[int, Row]] = [{} for _ in LAYERS]  # with one row for all reads of a file
        self._first_shown = [0 for _ in LAYERS]  # each pane's first row in view
        self._spots: list[Spot | None] = []  # by line
        self._countdown_timer: Timer | None = None

    @property
    def row(self) -> Row | None:
        """The row under the cursor."""
        return self._row_at(self.cursor)

    def _row_at(self, spot: Spot | None) -> Row | None:
        if spot is None or spot.row == HEADING:
            return None
        return self.rows[spot.layer][spot.row]

    def _is_visited(self, layer: int) -> bool:
        return self.has_focus and self.cursor.layer == layer

    def _is_chosen(self, spot: Spot) -> bool:
        return self.has_focus and spot == self.cursor

    def _listed(self, layer: int) -> dict[int, Row]:
        """A pane's rows, by their index in `rows`. Reads are listed singly only where they can be acted on."""
        if self._is_visited(layer):
            return dict(enumerate(self.rows[layer]))
        return self._merged[layer]

    def update(self, manifest: Manifest | None) -> None:
        """The cursor follows its row, or goes to the heading if the row is gone, so a key never hits another."""
        chosen = self.row
        self.manifest = manifest
        if manifest:
            self.rows = rows.by_layer(manifest)
        else:
            self.rows = [[] for _ in LAYERS]
        self._merged = [rows.one_a_file(layer_rows) for layer_rows in self.rows]
        self.cursor = self._find(self.cursor.layer, chosen)
        self.redraw()

    def _find(self, layer: int, wanted: Row | None) -> Spot:
        if wanted:
            for index, row in enumerate(self.rows[layer]):
                if (row.id or row.title) == (wanted.id or wanted.title):
                    return Spot(layer, index)
        return Spot(layer, HEADING)

    # Drawing

    def draw(self, width: int, height: int) -> list[Strip]:
        now = time.time()
        foot = self._foot(width, height)
        panes = self._panes(width, height - len(foot), self._lines_for_wrapping(width, height), now)
        self._spots = [spot for _, spot in panes]
        self._schedule_countdown(now)
        filler = [Strip([])] * (height - len(panes) - len(foot))
        return [line for line, _ in panes] + filler + foot

    def _lines_for_wrapping(self, width: int, height: int) -> int:
        """How many more lines the entries would take if each were shown whole."""
        entries = [row for row in self.rows[ENTRY_LAYER][:height] if row.entry]
        return sum(len(rows.draw(row, self.look, width, False, ENTRY_EXTRA_LINES, 0)) - 1 for row in entries)

    def _panes(self, width: int, height: int, wrap_lines: int, now: float) -> list[PaneLine]:
        spaced = height >= SPACED_HEIGHT
        room = height - len(LAYERS)  # each has a heading
        if spaced:
            room -= len(LAYERS) - 1
        lines: list[PaneLine] = []
        for layer, share in enumerate(self._share_out(room, wrap_lines)):
            if spaced and layer > 0:
                lines.append((Strip([]), None))
            lines.append((self._heading(layer, width), Spot(layer, HEADING)))
            lines += self._pane(layer, share, wrap_lines if layer == ENTRY_LAYER else 0, width, now)
        return lines

    def _share_out(self, room: int, wrap_lines: int) -> list[int]:
        """Deals `room` lines to the panes, one at a time. What one pane does not need goes to the others."""
        wanted = [self._lines_wanted(layer) for layer in LAYERS]
        wanted[ENTRY_LAYER] += wrap_lines
        weights = dict(PANE_WEIGHTS)
        if self.has_focus:
            weights[self.cursor.layer] = VISITED_WEIGHT
        shares = [0 for _ in LAYERS]
        for _ in range(room):
            wanting = [layer for layer in weights if shares[layer] < wanted[layer]]
            if not wanting:
                break
            neediest = min(wanting, key=lambda layer: shares[layer] / weights[layer])
            shares[neediest] += 1
        return shares

    def _lines_wanted(self, layer: int) -> int:
        listed = self._listed(layer).values()
        if not listed:
            return 1  # for its hint
        if self._is_visited(layer):
            return len(listed)
        return max(rows.worth_showing(listed), 1)

    def _pane(self, layer: int, room: int, wrap_lines: int, width: int, now: float) -> list[PaneLine]:
        """The rows of one pane in `room` lines, of which up to `wrap_lines` may go to wrapping its entries."""
        listed = list(self._listed(layer).items())
        if not room:
            return []
        if not listed:
            return [(self.look.line(Text(f"  {EMPTY_HINTS[layer]}", "thought"), width), None)]

        # Entries wrap only into lines that are left once each has one, with one more for the rest of the pane.
        entry_count = sum(1 for _, row in listed if row.entry)
        spare = max(min(wrap_lines, room - min(len(listed), entry_count + 1)), 0)
        room -= spare
        has_more_line = len(listed) > room > 1
        count = room - 1 if has_more_line else room
        first = self._scroll_pane(layer, len(listed), count)

        lines: list[PaneLine] = []
        for index, row in listed[first : first + count]:
            spot = Spot(layer, index)
            clock = int(now) + 1 if rows.counts_down(row, now) else 0
            drawn = rows.draw(row, self.look, width, self._is_chosen(spot), min(spare, ENTRY_EXTRA_LINES), clock)
            lines += [(line, spot) for line in drawn]
            spare -= len(drawn) - 1
        if has_more_line:
            next_index, _ = listed[min(first + count, len(listed) - 1)]
            more = _more_text(above=first, below=len(listed) - first - count)
            lines.append((self.look.line(more, width), Spot(layer, next_index)))
        return lines

    def _scroll_pane(self, layer: int, total: int, count: int) -> int:
        """Returns the first of `count` rows to show, such that the pane is full and the cursor is in view."""
        first = min(self._first_shown[layer], max(total - count, 0))
        if self._is_visited(layer):
            first = max(min(first, self.cursor.row), self.cursor.row - count + 1, 0)
        self._first_shown[layer] = first
        return first

    def _heading(self, layer: int, width: int) -> Strip:
        left = Text.assemble((f"L{layer} ", f"bold {LAYER_STYLES[layer]}"), (LAYER_NAMES[layer], "bold"))
        right = Text()
        if self.manifest:
            tokens, budget = self.manifest.tokens[layer], self.manifest.budgets[layer]
            alarm = "error" if tokens > budget else ""
            bar = meter(tokens / max(budget, 1), METER_CELLS, alarm or LAYER_STYLES[layer])
            right = Text.assemble((thousands(tokens), alarm), (f"/{thousands(budget)} ", "muted"), bar)
        return rows.marked([(left, right)], self.look, width, self._is_chosen(Spot(layer, HEADING)))[0]

    def _foot(self, width: int, height: int) -> list[Strip]:
        """The details while the panes have the keyboard, and otherwise any warnings."""
        if self.has_focus:
            return self._details(width)
        if not self.manifest:
            return []
        warnings = [Text(printable(text), "warning") for text in self.manifest.warnings]
        return self._wrapped(warnings, width)[: int(height * WARNINGS_SHARE)]

    def _details(self, width: int) -> list[Strip]:
        """Why the row under the cursor is there, and its keys. The height is fixed, so the panes keep still."""
        rule = self.look.line(Text(), width, fill="─")
        keys = self._key_lines(width)
        height = DETAIL_LINES if self.size.height >= TALL_HEIGHT else SHORT_DETAIL_LINES
        room = height - 1 - len(keys)
        about = []
        if self.row:
            about = self._wrapped(rows.details(self.row), width)
        filler = [Strip([])] * (room - len(about))
        return [rule, *about[:room], *filler, *keys]

    def _key_lines(self, width: int) -> list[Strip]:
        gap = "  "
        lines = [Text()]
        for action, word in _action_words(self.row).items():
            key = hint(self.keymap.label(action), word, f"app.perform({action!r})")
            if lines[-1].cell_len + key.cell_len > width - len(gap):
                lines.append(Text())
            lines[-1] += key + gap
        # The last gap may pass the edge, where it must not be cut to an ellipsis.
        return [self.look.line(Text(" ") + line, width + len(gap)) for line in lines]

    def _wrapped(self, texts: list[Text], width: int) -> list[Strip]:
        """Wraps each text between margins of one column."""
        lines = []
        for text in texts:
            lines += self.look.hang(self.look.lines(text, width - 2)[:WRAPPED_LINES], " ")
        return lines

    def _schedule_countdown(self, now: float) -> None:
        """Redraws in a second, but only while a countdown is in view."""
        in_view = filter(None, map(self._row_at, self._spots))
        if not self._countdown_timer and any(rows.counts_down(row, now) for row in in_view):
            self._countdown_timer = self.set_timer(1, self._count_down)

    def _count_down(self) -> None:
        self._countdown_timer = None
        self.redraw()

    # The mouse and the keyboard

    def on_blur(self) -> None:
        self._first_shown = [0 for _ in LAYERS]
        self.redraw()

    async def on_click(self, event: events.Click) -> None:
        if event.chain > 1 and not event.style.meta.get("action"):
            await self.run_action("app.perform('open')")
            return
        offset = event.get_content_offset(self)
        spot = self._spot_on_line(offset.y) if offset else None
        if spot:
            self.cursor = spot
            self.focus()
            self.redraw()

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event.y, -1)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event.y, 1)

    def _wheel(self, y: int, count: int) -> None:
        spot = self._spot_on_line(y)
        if self.has_focus:
            self.action_move(count)
        elif spot:
            self._first_shown[spot.layer] = max(self._first_shown[spot.layer] + count, 0)
            self.redraw()

    def _spot_on_line(self, y: int) -> Spot | None:
        if y < len(self._spots):
            return self._spots[y]
        return None

    def action_move(self, count: int) -> None:
        spots = [Spot(layer, index) for layer in LAYERS for index in range(HEADING, len(self.rows[layer]))]
        self.cursor = spots[clamp(spots.index(self.cursor) + count, 0, len(spots) - 1)]
        self.redraw()

    def action_jump(self, count: int) -> None:
        layer = (self.cursor.layer + count) % len(LAYERS)
        self.cursor = Spot(layer, 0 if self.rows[layer] else HEADING)
        self.redraw()


def _more_text(above: int, below: int) -> Text:
    parts = []
    if above:
        parts.append(f"↑ {above} more")
    if below:
        parts.append(f"↓ {below} more")
    return Text("  ") + dotted(*parts)


def _action_words(row: Row | None) -> dict[str, str]:
    """The actions that suit a row, each with the word for its hint."""
    words = {}
    if row:
        for action, slash_command in rows.commands(row).items():
            if slash_command.startswith("/unpin"):
                words[action] = "unpin"
            elif action == "drop" and row.entry:
                words[action] = "retire"
            else:
                words[action] = action
    return words | {"add": "add"}
