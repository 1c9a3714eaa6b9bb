"""The inspector's screen. It only reads, and only what was stored."""

import bisect
from collections.abc import Callable
from contextlib import AsyncExitStack

from rich.text import Text
from textual import events, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Vertical
from textual.screen import Screen
from textual.strip import Strip
from textual.widgets import Input

from harness.errors import HarnessError
from harness.inspection import report
from harness.inspection.finding import find_text, spellings
from harness.inspection.inspection import inspect_step
from harness.inspection.report import Line
from harness.inspection.steps import Timeline
from harness.records.text import counted
from harness.store.session import Session
from harness.tui.drawing.look import clickable, hint, one_line
from harness.tui.inspector.detail import VIEWS, Lines, Pages
from harness.tui.inspector.timeline import Chart, Chosen, StepList, StepsView
from harness.tui.widgets.drawn import Drawn

WIDE = 110
TALL = 34


class Bar(Drawn):
    """One line, with a left and a right side."""

    def __init__(self, sides: Callable[[], tuple[Text, Text]], id: str, fill: str = " ") -> None:
        super().__init__(id)
        self.sides, self.filler = sides, fill

    def draw(self, width: int, height: int) -> list[Strip]:
        left, right = self.sides()
        return [self.look.line(left, width, right, self.filler)]


class InspectorScreen(Screen[int | None]):
    """Dismissed with the step to fork from, if the user chose one."""

    CSS_PATH = "screen.tcss"
    AUTO_FOCUS = "StepList"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (TALL, "-tall")]
    BINDINGS = [
        Binding("escape,q", "close"),
        Binding("left,h", "turn_view(-1)"),
        Binding("right,l", "turn_view(1)"),
        *(Binding(str(number + 1), f"view({number})") for number in range(len(VIEWS))),
        Binding("tab,shift+tab,enter", "switch"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown,space", "page(1)"),
        Binding("left_square_bracket", "jump(-1)"),
        Binding("right_square_bracket", "jump(1)"),
        Binding("slash", "ask('find')"),
        Binding("g", "ask('step')"),
        Binding("n", "match(1)"),
        Binding("N", "match(-1)"),
        Binding("c", "copy"),
        Binding("f", "fork"),
    ]

    def __init__(self, session: Session, can_fork: bool) -> None:
        super().__init__()
        self.session, self.can_fork = Session(session.path), can_fork  # its own reader: the engine may move on
        self._reader = AsyncExitStack()
        self.timeline = Timeline([])
        self.number = 0
        self.found: list[int] = []
        self.note = ""  # what a search found, or what went wrong
        self.asking = ""
        self.steps, self.pages, self.facts = StepList(), Pages(), Lines("facts")
        self.entry = Input(compact=True)

    def compose(self) -> ComposeResult:
        yield Bar(self._title, "title")
        yield Lines("totals")
        yield Chart()
        with Container(id="body"):
            yield self.steps
            with Vertical(id="detail"):
                yield self.facts
                yield Bar(self._tabs, "tabs", "─")
                yield self.pages
        yield self.entry
        yield Bar(self._hints, "hints")

    @work(group="timeline")
    async def on_mount(self) -> None:
        try:
            await self._reader.enter_async_context(self.session)
            self.timeline = await Timeline.of(self.session)
            latest = self.timeline.step()
        except HarnessError as error:
            self._redraw_bars()
            self.facts.show([Line(report.one_line(f"Nothing to inspect: {error}."), "muted")])
            return
        if not self.query("#totals"):  # the app closed meanwhile
            return
        self.query_one("#totals", Lines).show(report.totals(self.timeline.totals()))
        for view in self.query(StepsView):
            view.fill(self.timeline)
        self.choose(latest.number)

    async def on_unmount(self) -> None:
        self.workers.cancel_node(self)
        await self._reader.aclose()

    def choose(self, number: int) -> None:
        self.number = number
        self.note = self.note if self.found else ""
        for view in self.query(StepsView):
            view.point_at(number, set(self.found))
        self._load(number)

    @work(exclusive=True, group="step")
    async def _load(self, number: int) -> None:
        try:
            self.pages.inspection = await inspect_step(self.session, self.timeline, number)
        except HarnessError as error:
            self.pages.inspection, self.pages.blocks, self.pages.lines = None, [], []
            self.pages.redraw()
            self.facts.show([Line(report.one_line(str(error)), "error")])
        else:
            self.facts.show(report.facts(self.pages.inspection))
            self._fill()
        self._redraw_bars()

    @work(exclusive=True, group="find")
    async def _find(self, text: str) -> None:
        self._say("Searching…")
        try:
            found = await find_text(self.session, self.timeline, text)
        except HarnessError as error:
            self._say(str(error))
            return
        self.found, self.pages.sought = found.steps, spellings(text) if found.steps else ()
        if found.steps:
            self.pages.view = "Request"
        self.choose(found.last or (found.steps or [self.number])[-1])
        self._say(report.sightings(found, self.timeline.step().number))

    def _fill(self) -> None:
        self.pages.fill()
        if self.pages.sought:
            self.pages.show_last_match()

    def _say(self, note: str) -> None:
        self.note = note
        self._redraw_bars()

    def _redraw_bars(self) -> None:
        for bar in self.query(Bar):
            bar.redraw()

    def _title(self) -> tuple[Text, Text]:
        title = Text.assemble(("Inspector", "bold primary"), "  ", one_line(self.session.summary.title))
        return title, Text(counted(len(self.timeline.steps), "step"), "muted")

    def _tabs(self) -> tuple[Text, Text]:
        tabs = Text()
        lit = "bold primary" if self.pages.has_focus else "bold"
        for number, name in enumerate(VIEWS):
            label = Text(f"[{name}]", lit) if name == self.pages.view else Text(f" {name} ", "muted")
            tabs.append(clickable(label, f"screen.view({number})")).append(" " * (number < len(VIEWS) - 1))
        return tabs.append(" "), Text()

    def _hints(self) -> tuple[Text, Text]:
        if self.asking:
            return Text(), Text()
        if self.note:
            matches = [hint("n/N", "next, previous")] if self.found else []
            return one_line(self.note), Text("  ").join([*matches, hint("esc", "clear", "screen.close")])
        wide = self.size.width >= WIDE
        hints = [
            hint("↑↓", "scroll" if self.pages.has_focus else "step"),
            hint("←→", "view"),
            hint("tab", "steps" if self.pages.has_focus else "read", "screen.switch"),
            hint("[ ]", "turn") if wide else None,
            hint("/", "find", "screen.ask('find')"),
            hint("g", "go to", "screen.ask('step')"),
            hint("c", "copy", "screen.copy"),
            hint("f", "fork here" if wide else "fork", "screen.fork") if self.can_fork else None,
        ]
        return Text("  ").join(filter(None, hints)), hint("esc", "close", "screen.close")

    def on_chosen(self, message: Chosen) -> None:
        self.choose(message.number)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget is not self.entry:
            self.asking = ""
            self.remove_class("-asking")
            self.set_class(event.widget is self.pages, "-reading")
        self._redraw_bars()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.steps.focus()
        text = event.value.strip()
        if text and self.asking == "find":
            self._find(text)
        elif text.isdecimal() and len(text) < 10 and int(text) in self.timeline.steps:
            self.choose(int(text))
        elif text:
            self._say(f"There is no step {text}.")

    def action_ask(self, what: str) -> None:
        if self.number:
            self.asking, self.entry.value = what, ""
            self.entry.placeholder = "Find the steps that held a line" if what == "find" else "Go to step number"
            self.add_class("-asking")
            self.set_focus(self.entry)

    def action_close(self) -> None:
        if self.asking:
            self.steps.focus()
        elif self.note:
            self.found, self.pages.sought = [], ()
            self._say("")
            self.choose(self.number)
        elif self.is_active:  # a second Escape can arrive while it closes
            self.dismiss(None)

    def action_move(self, by: int) -> None:
        if self.number:
            numbers = list(self.timeline.steps)
            self.choose(numbers[min(max(numbers.index(self.number) + by, 0), len(numbers) - 1)])

    def action_jump(self, direction: int) -> None:
        self._choose_among([step.number for step in self.timeline.steps.values() if step.said], direction)

    def action_match(self, direction: int) -> None:
        self._choose_among(self.found, direction)

    def _choose_among(self, numbers: list[int], direction: int) -> None:
        at = (
            bisect.bisect_right(numbers, self.number) if direction > 0 else bisect.bisect_left(numbers, self.number) - 1
        )
        if numbers:
            self.choose(numbers[at % len(numbers)])

    def action_view(self, number: int) -> None:
        self.pages.view = list(VIEWS)[number % len(VIEWS)]
        self._fill()
        self._redraw_bars()

    def action_turn_view(self, by: int) -> None:
        self.action_view(list(VIEWS).index(self.pages.view) + by)

    def action_switch(self) -> None:
        self.set_focus(self.steps if self.pages.has_focus else self.pages)

    def action_page(self, by: int) -> None:
        self.pages.scroll_pages(by)

    def action_copy(self) -> None:
        if inspection := self.pages.inspection:
            shown = "\n".join(line.text + line.aside for line in self.pages.lines)
            self.app.copy_to_clipboard(inspection.body.raw if self.pages.view == "Raw" else shown)
            self._say(f"Copied the {self.pages.view} view of step {self.number}.")

    def action_fork(self) -> None:
        if self.can_fork and self.number and self.is_active:
            self.dismiss(self.number)
