"""The steps of a session: as a list grouped by turn, and as a chart of the whole."""

from collections.abc import Collection
from dataclasses import dataclass

from rich.color import Color as RichColor
from rich.segment import Segment
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.color import Color
from textual.message import Message
from textual.strip import Strip

from harness.inspection.report import SHADES, figures, remark, repacked
from harness.inspection.steps import Step, Timeline
from harness.records.events import Repacked, UserSaid
from harness.records.items import LAYER_NAMES
from harness.records.text import thousands
from harness.tui.drawing.look import LAYER_STYLES, one_line
from harness.tui.inspector.stacks import bar, column
from harness.tui.widgets.drawn import Drawn

WHEEL_ROWS = 3
AXIS_WIDTH = 7
WIDEST_COLUMN = 4
SOFTENING = 0.25


@dataclass
class Chosen(Message):
    number: int


class StepsView(Drawn):
    def __init__(self) -> None:
        super().__init__()
        self.timeline = Timeline([])
        self.steps: list[Step] = []
        self.largest = 0
        self.chosen = 0
        self.marked: Collection[int] = ()  # the steps that a search found

    def fill(self, timeline: Timeline) -> None:
        self.timeline, self.steps = timeline, list(timeline.steps.values())
        self.largest = max(step.estimated for step in self.steps)

    def point_at(self, number: int, marked: Collection[int]) -> None:
        self.chosen, self.marked = number, marked
        self.redraw()


class StepList(StepsView, can_focus=True):
    BINDINGS = [
        Binding("up,k", "screen.move(-1)"),
        Binding("down,j", "screen.move(1)"),
        Binding("home", "screen.move(-1000000000)"),
        Binding("end", "screen.move(1000000000)"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[tuple[Step, UserSaid | Repacked | None]] = []
        self.row_of: dict[int, int] = {}
        self.top = 0
        self.following = True  # false once the wheel has moved the view away from the chosen step
        self.priced = False

    def fill(self, timeline: Timeline) -> None:
        super().fill(timeline)
        self.rows = [(step, lead) for step in self.steps for lead in (*step.said, *step.repacks, None)]
        self.row_of = {step.number: at for at, (step, _) in enumerate(self.rows)}
        self.priced = any(step.usage.cost is not None for step in self.steps)

    def point_at(self, number: int, marked: Collection[int]) -> None:
        self.following = True
        super().point_at(number, marked)

    def draw(self, width: int, height: int) -> list[Strip]:
        if not self.chosen:
            return []
        room, at = height - 1, self.row_of[self.chosen]
        if self.following:
            margin = min(2, (room - 1) // 2)
            self.top = min(max(self.top, at + margin + 1 - room), at - margin)
        self.top = max(min(self.top, len(self.rows) - room), 0)
        rows = self.rows[self.top : self.top + room]
        columns = Text(f"tokens cached{'cost':>8} " if self.priced else "tokens cached ", "muted")
        heading = Text(f"  step  turn {rows[0][0].turn}" if rows and self.top else "  step", "muted")
        return [self.look.line(heading, width, columns), *(self._row(step, lead, width) for step, lead in rows)]

    def _row(self, step: Step, lead: UserSaid | Repacked | None, width: int) -> Strip:
        if isinstance(lead, UserSaid):
            words = one_line(lead.typed or lead.item.text, "bold")
            return self.look.line(Text.assemble((f"{self.timeline.label(lead):<7} ", "muted"), words), width - 1)
        if isinstance(lead, Repacked):
            note = one_line(f"↺ {repacked(lead)}", "muted")
            return self.look.line(Text(" " * 8) + note, width - 1)
        tokens, cached, cost = figures(step)
        right = Text.assemble(f"{tokens:>6}", (f"{cached:>7}{cost:>8} " if self.priced else f"{cached:>7} ", "muted"))
        chosen = step.number == self.chosen
        left = Text.assemble(
            ("▸" if chosen else " ", "primary"),
            (f"{step.number:>5}", "bold" if chosen else "muted"),
            ("•" if step.number in self.marked else " ", "success"),
            " ",
        )
        if step.is_summary or step.failure:
            left.append(remark(step), "error" if step.failure else "muted")
        else:
            cells = width - len(left) - len(right) - 1
            left.append(bar(step.sent.tokens, self.largest, cells, not self.app.no_color))
        line = self.look.line(left, width, right)
        return self.look.shade([line], width, "raised")[0] if chosen else line

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if (place := event.get_content_offset(self)) and 0 < place.y <= len(self.rows) - self.top:
            self.post_message(Chosen(self.rows[self.top + place.y - 1][0].number))

    def on_mouse_scroll_up(self) -> None:
        self._roll(-WHEEL_ROWS)

    def on_mouse_scroll_down(self) -> None:
        self._roll(WHEEL_ROWS)

    def _roll(self, rows: int) -> None:
        self.top, self.following = self.top + rows, False
        self.redraw()


class Chart(StepsView):
    """One column a step. When there are more steps than columns, each shows the largest of those it stands for."""

    def __init__(self) -> None:
        super().__init__()
        self.columns: list[list[Step]] = []
        self._plot: list[Strip] = []
        self._plotted: object = None  # the size and look that `_plot` is for

    def fill(self, timeline: Timeline) -> None:
        super().fill(timeline)
        self.steps = [step for step in self.steps if not step.is_summary]

    def draw(self, width: int, height: int) -> list[Strip]:
        if not self.steps or height < 3 or width <= AXIS_WIDTH:
            return []
        if self._plotted != (setting := (width, height, self.look)):
            self._plotted, self.columns = setting, self._columns(width - AXIS_WIDTH)
            self._plot = self._bars(height - 2)
        axis = Text(" " * AXIS_WIDTH)
        pointed = next((step for step in reversed(self.steps) if step.number <= self.chosen), None)
        for at, steps in enumerate(self.columns):
            axis.append(*self._tick(steps if not at or steps != self.columns[at - 1] else [], pointed))
        return [*self._plot, Strip(axis.render(self.look.console)).simplify(), self.look.line(self._legend(), width)]

    def _bars(self, height: int) -> list[Strip]:
        labels = [thousands(self.largest), *[""] * (height - 1)]
        rows = [[Segment(f"{label} ".rjust(AXIS_WIDTH), self.look.styles["muted"])] for label in labels]
        colours = self._colours()
        for steps in self.columns:
            tokens = max(steps, key=lambda step: step.estimated).sent.tokens if steps else (0, 0, 0, 0)
            for row, cell in zip(reversed(rows), column(tokens, self.largest, height, colours), strict=True):
                row.append(Segment(*cell))
        return [Strip(row).simplify() for row in rows]

    def _colours(self) -> list[RichColor]:
        """Softened, as they fill whole areas."""
        if self.app.no_color:
            return []
        theme = self.app.current_theme
        ground = Color.parse(theme.background or "black")
        colours = (Color.parse(getattr(theme, name)) for name in LAYER_STYLES)
        return [(colour if theme.ansi else colour.blend(ground, SOFTENING)).rich_color for colour in colours]

    def _columns(self, room: int) -> list[list[Step]]:
        steps = self.steps
        if len(steps) > room:
            return [steps[at * len(steps) // room : (at + 1) * len(steps) // room] for at in range(room)]
        each = min(room // len(steps), WIDEST_COLUMN)
        return [[step] if each == 1 or part < each - 1 else [] for step in steps for part in range(each)]

    def _tick(self, steps: list[Step], pointed: Step | None) -> tuple[str, str]:
        if any(step is pointed for step in steps):
            return "▲", "bold"
        if any(step.number in self.marked for step in steps):
            return "•", "success"
        if any(step.repacks for step in steps):
            return "↺", "muted"
        return ("┬", "rule") if any(step.said for step in steps) else ("─", "rule")

    def _legend(self) -> Text:
        legend = Text(" " * AXIS_WIDTH)
        for layer, name in enumerate(LAYER_NAMES):
            legend.append(SHADES[layer] if self.app.no_color else "■", LAYER_STYLES[layer])
            legend.append(f" {name}  ", "muted")
        return legend.append("↺ repack  ┬ message", "muted")

    def on_mouse_down(self, event: events.MouseDown) -> None:
        place = event.get_content_offset(self)
        if place and 0 <= (at := place.x - AXIS_WIDTH) < len(self.columns) and (steps := self.columns[at]):
            self.post_message(Chosen(max(steps, key=lambda step: step.estimated).number))
