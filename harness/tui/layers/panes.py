"""The four panes. They share the height, and one cursor moves through them all."""

import time
from typing import TYPE_CHECKING, cast

from rich.text import Text
from textual import events
from textual.strip import Strip
from textual.timer import Timer

from harness.records.items import LAYER_NAMES
from harness.records.manifest import Manifest, Row
from harness.records.text import printable, thousands
from harness.tui.drawing.look import LAYER_STYLES, dotted, hint, meter
from harness.tui.layers import rows
from harness.tui.widgets.drawn import Drawn

if TYPE_CHECKING:
    from harness.tui.screen import MainScreen

EMPTY = ("", "Goals, rules and your words", "Pins and the code in use", "Command output, until it expires")
DETAIL_LINES = 9
WRAPS = 3  # more lines that an entry may take
HEADING = -1  # a cursor's row when it is on the pane's heading

Spot = tuple[int, int]  # a layer, and a row in it


class Layers(Drawn, can_focus=True):
    FOCUS_ON_CLICK = False  # the panes make room for details when they get the focus, which would move the row
    BINDINGS = [("up", "move(-1)"), ("down", "move(1)"), ("left", "jump(-1)"), ("right", "jump(1)")]

    def __init__(self) -> None:
        super().__init__()
        self.manifest: Manifest | None = None
        self.rows: list[list[Row]] = [[], [], [], []]
        self._merged: list[dict[int, Row]] = [{}, {}, {}, {}]
        self.cursor: Spot = (1, HEADING)
        self._first = [0, 0, 0, 0]  # each pane's first row in view
        self._spots: list[Spot | None] = []  # by line
        self._tick: Timer | None = None

    @property
    def main(self) -> "MainScreen":
        return cast("MainScreen", self.screen)

    @property
    def row(self) -> Row | None:
        layer, index = self.cursor
        return None if index == HEADING else self.rows[layer][index]

    def _is_visited(self, layer: int) -> bool:
        return self.has_focus and self.cursor[0] == layer

    def _listed(self, layer: int) -> dict[int, Row]:
        """By their place in `rows`. Each read has a row of its own only where it can be acted on."""
        return dict(enumerate(self.rows[layer])) if self._is_visited(layer) else self._merged[layer]

    def update(self, manifest: Manifest | None) -> None:
        """The cursor stays on its row wherever that moves, so that a key never hits another."""
        held, (layer, _) = self.row, self.cursor
        self.manifest, self.rows = manifest, rows.by_layer(manifest) if manifest else [[], [], [], []]
        self._merged = list(map(rows.one_a_file, self.rows))
        names = (row.id or row.title for row in self.rows[layer])
        self.cursor = (
            layer,
            next((at for at, name in enumerate(names) if held and name == (held.id or held.title)), HEADING),
        )
        self.redraw()

    def draw(self, width: int, height: int) -> list[Strip]:
        now = time.time()
        warnings = self.manifest.warnings if self.manifest else ()
        foot = [line for text in warnings for line in self._wrapped(Text(printable(text), "warning"), width)[:3]]
        foot = self._details(width) if self.has_focus else foot[: height // 3]
        spaced = height - len(foot) >= 24
        lines: list[tuple[Strip, Spot | None]] = []
        entries = (row for row in self.rows[1][:height] if row.entry)
        wraps = sum(len(rows.draw(row, self.look, width, False, WRAPS, 0)) - 1 for row in entries)
        for layer, room in enumerate(self._shares(height - len(foot) - 4 - 3 * spaced, wraps)):
            lines += [(Strip([]), None)] * (spaced and layer > 0)
            lines.append((self._heading(layer, width), (layer, HEADING)))
            lines += self._pane(layer, room, wraps * (layer == 1), width, now)
        self._spots = [spot for _, spot in lines]
        self._count_down(now)
        return [line for line, _ in lines] + [Strip([])] * (height - len(lines) - len(foot)) + foot

    def _shares(self, room: int, wraps: int) -> list[int]:
        """Lines for each pane: equal shares of what there is, and what one does not need goes to the others."""
        listed = (self._listed(layer).values() for layer in range(4))
        wanted = [max((len if self._is_visited(at) else rows.worth_showing)(held), 1) for at, held in enumerate(listed)]
        wanted[1] += wraps
        shares = [0, 0, 0, 0]
        while room > 0 and (short := [layer for layer in (1, 2, 3, 0) if shares[layer] < wanted[layer]]):
            weights = {layer: 6 if self._is_visited(layer) else 3 if layer else 1 for layer in short}
            shares[min(short, key=lambda layer: shares[layer] / weights[layer])] += 1
            room -= 1
        return shares

    def _pane(self, layer: int, room: int, wraps: int, width: int, now: float) -> list[tuple[Strip, Spot | None]]:
        listed = self._listed(layer)
        places, held = list(listed), list(listed.values())
        if not held:
            return [(self.look.line(Text(f"  {EMPTY[layer]}", "thought"), width), None)] if room else []
        spare = max(min(wraps, room - min(len(held), sum(bool(row.entry) for row in held) + 1)), 0)
        room -= spare
        count = room - (len(held) > room > 1)
        first = min(self._first[layer], max(len(held) - count, 0))
        if self._is_visited(layer):
            first = max(min(first, self.cursor[1]), self.cursor[1] - count + 1, 0)
        self._first[layer] = first
        shown = range(first, min(first + count, len(held)))
        lines: list[tuple[Strip, Spot | None]] = []
        for at in shown:
            row, spot = held[at], (layer, places[at])
            clock = int(now) + 1 if rows.counts_down(row, now) else 0
            drawn = rows.draw(row, self.look, width, self._is_chosen(spot), min(spare, WRAPS), clock)
            lines += [(line, spot) for line in drawn]
            spare -= len(drawn) - 1
        if count < room:
            below = len(held) - shown.stop
            hidden = dotted(f"↑ {first} more" if first else "", f"↓ {below} more" if below else "")
            lines.append((self.look.line(Text("  ") + hidden, width), (layer, places[min(shown.stop, len(held) - 1)])))
        return lines

    def _heading(self, layer: int, width: int) -> Strip:
        left = Text.assemble((f"L{layer} ", f"bold {LAYER_STYLES[layer]}"), (LAYER_NAMES[layer], "bold"))
        right = Text()
        if self.manifest:
            tokens, budget = self.manifest.tokens[layer], self.manifest.budgets[layer]
            bar = meter(tokens / max(budget, 1), 8, "error" if tokens > budget else LAYER_STYLES[layer])
            used = (thousands(tokens), "error" if tokens > budget else "")
            right = Text.assemble(used, (f"/{thousands(budget)} ", "muted"), bar)
        return rows.marked([(left, right)], self.look, width, self._is_chosen((layer, HEADING)))[0]

    def _is_chosen(self, spot: Spot) -> bool:
        return self.has_focus and spot == self.cursor

    def _details(self, width: int) -> list[Strip]:
        row = self.row
        names = [*(rows.commands(row) if row else ()), "add"]
        words = {"pin": "unpin"} if row and rows.commands(row).get("pin", "").startswith("/unpin") else {}
        words |= {"drop": "retire"} if row and row.entry else {}
        hints = [hint(self.keymap.label(name), words.get(name, name), f"row({name!r})") for name in names]
        keys = [Text()]
        for text in hints:
            keys += [Text()] * (keys[-1].cell_len + text.cell_len > width - 2)
            keys[-1] += text + "  "
        about = [line for text in (rows.details(row) if row else ()) for line in self._wrapped(text, width)[:3]]
        room = (DETAIL_LINES if self.size.height >= 30 else DETAIL_LINES - 3) - 1 - len(keys)
        lines = [*about[:room], *[Strip([])] * (room - len(about))]
        return [
            self.look.line(Text(), width, fill="─"),
            *lines,
            *(self.look.line(Text(" ") + k, width + 2) for k in keys),
        ]

    def _wrapped(self, text: Text, width: int) -> list[Strip]:
        return self.look.hang(self.look.lines(text, width - 2), " ")

    def _count_down(self, now: float) -> None:
        """Wakes once a second, and only while a countdown is in view."""
        shown = (self.rows[spot[0]][spot[1]] for spot in self._spots if spot and spot[1] != HEADING)
        if not self._tick and any(rows.counts_down(row, now) for row in shown):
            self._tick = self.set_timer(1, self._ticked)

    def _ticked(self) -> None:
        self._tick = None
        self.redraw()

    def on_blur(self) -> None:
        self._first = [0, 0, 0, 0]
        self.redraw()

    async def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if event.chain > 1 and not event.style.meta.get("action"):
            self.action_row("open")
        elif offset and offset.y < len(self._spots) and (spot := self._spots[offset.y]):
            self.cursor = spot
            self.focus()
            self.redraw()

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event.y, -1)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event.y, 1)

    def _wheel(self, y: int, count: int) -> None:
        if self.has_focus:
            self.action_move(count)
        elif y < len(self._spots) and (spot := self._spots[y]):
            self._first[spot[0]] = max(self._first[spot[0]] + count, 0)
            self.redraw()

    def action_move(self, count: int) -> None:
        spots = [(layer, at) for layer, held in enumerate(self.rows) for at in range(HEADING, len(held))]
        self.cursor = spots[max(min(spots.index(self.cursor) + count, len(spots) - 1), 0)]
        self.redraw()

    def action_jump(self, count: int) -> None:
        layer = (self.cursor[0] + count) % 4
        self.cursor = layer, 0 if self.rows[layer] else HEADING
        self.redraw()

    def action_row(self, action: str) -> None:
        row = self.row
        if action == "add":
            self.main.open_dialog("add", self.cursor[0])
        elif row and (command := rows.commands(row).get(action)):
            if action == "edit":
                self.main.open_dialog("amend", row.entry)
            elif action == "drop" and row.entry and row.entry.kind == "prohibition":
                self.main.open_dialog("lift", row.entry)
            else:
                self.main.app.submit(command)
