"""The conversation on screen."""

import time
from typing import TYPE_CHECKING

from rich.segment import Segment
from rich.text import Text
from textual import events
from textual.message import Message
from textual.strip import Strip

from harness.records.events import Event
from harness.session.protocol import Opened, Retrying, Signal
from harness.tui.drawing.look import hint
from harness.tui.widgets.scroller import Place, Scroller

if TYPE_CHECKING:
    from harness.tui.conversation.transcript import BlockTranscript

FRAME_SECONDS = 1 / 20
MAX_DRAWING_SHARE = 0.2  # of the time, however fast text arrives
SHORTEST_TIMER_SECONDS = 0.001


class ConversationView(Scroller, can_focus=True):
    FOCUS_ON_CLICK = False
    FOLLOWS_END = True
    MARK_COLUMNS = 2
    BINDINGS = [("up", "move(-1)"), ("down", "move(1)"), ("home", "first"), ("end", "last")]

    class Scrolled(Message):
        """The view left the end, or came back to it."""

    def __init__(self) -> None:
        super().__init__()
        self.cursor = 0  # the index of a block
        self._transcript: BlockTranscript | None = None
        self._frame_pending = False
        self._next_frame = 0.0

    @property
    def transcript(self) -> "BlockTranscript":
        """Made on first use, because it imports Markdown and Pygments, which the first frame does not need."""
        if self._transcript is None:
            from harness.tui.conversation.transcript import BlockTranscript

            self._transcript = BlockTranscript(self.forget)
            self.blocks = self._transcript.blocks
        return self._transcript

    @property
    def is_scrolled(self) -> bool:
        """Whether the user has scrolled away from the end."""
        return self.top is not None

    def apply(self, event: Event | Signal) -> None:
        if isinstance(event, Opened):
            self._transcript = None
            self.blocks, self.places = [], []
            self.show(None)
            for logged in event.history:
                self.transcript.apply(logged)
            self.redraw()
        elif not isinstance(event, Retrying):  # it counts down beside the prompt
            self.transcript.apply(event)
        if not self._frame_pending:
            self._frame_pending = True
            self.set_timer(max(self._next_frame - time.monotonic(), SHORTEST_TIMER_SECONDS), self._draw_frame)

    def _draw_frame(self) -> None:
        """Draws what has arrived. The longer that takes, the later the next frame comes."""
        self._frame_pending = False
        started = time.monotonic()
        self.redraw()
        self._next_frame = started + max(FRAME_SECONDS, (time.monotonic() - started) / MAX_DRAWING_SHARE)

    def show(self, top: Place | None) -> None:
        super().show(top)
        self.post_message(self.Scrolled())

    def draw(self, width: int, height: int) -> list[Strip]:
        return super().draw(width, height) or self._welcome(width, height)

    def draw_line(self, place: Place) -> Strip:
        line = super().draw_line(place)
        index, number = place
        is_gap = number == 0 and self.transcript.blocks[index].gap
        if self.has_focus and index == self.cursor and not is_gap:
            return Strip([Segment("▌", self.look.styles["primary"]), *line.crop(1)])
        return line

    def _welcome(self, width: int, height: int) -> list[Strip]:
        tips = {
            "/forbid": "state a rule that is never summarised away",
            "/pin": "keep a file or some lines in view",
            self.keymap.label("layers"): "see and change what the model holds",
            self.keymap.label("sessions"): "resume a session",
            self.keymap.label("help"): "all keys and commands",
        }
        lines = [Text("harness", "bold primary"), Text("Context as working memory", "muted"), Text()]
        lines += [hint(f"{key:<8}", meaning) for key, meaning in tips.items() if key]
        indent = " " * max((width - max(line.cell_len for line in lines)) // 2, 0)
        drawn = self.look.hang([self.look.line(line, width - len(indent)) for line in lines], indent)
        return [Strip([])] * max((height - len(lines)) // 2, 0) + drawn

    def on_focus(self) -> None:
        self.cursor = self.places[-1][0] if self.places else 0
        self.redraw()

    async def on_click(self, event: events.Click) -> None:
        event.prevent_default()  # or a double click would select the whole screen
        offset = event.get_content_offset(self)
        if offset and offset.y < len(self.places) and not self.text_selection:
            self.cursor = self.places[offset.y][0]
            self.toggle_block()

    def action_move(self, count: int) -> None:
        if not self.places:
            return
        self.cursor = max(min(self.cursor + count, len(self.blocks) - 1), 0)
        start, length = (self.cursor, 0), len(self.lines_of(self.cursor))
        if start < self.places[0] or length > self.size.height:
            self.show(start)
        elif (self.cursor, length - 1) > self.places[-1]:
            self.show(self._moved(start, length - self.size.height))
        self.redraw()

    def action_first(self) -> None:
        self.action_move(-len(self.blocks))

    def action_last(self) -> None:
        self.action_move(len(self.blocks))

    def toggle_block(self) -> None:
        """Opens or folds the block under the cursor, and keeps it in view."""
        if self.places and self.cursor < len(self.blocks):
            block = self.transcript.blocks[self.cursor]
            block.open = not block.open
            self.forget(block)
            follows = self.top is None and self._last_page() <= (self.cursor, 0)
            self.show(None if follows else self.places[0])
            if not block.open and self.places[0] > (self.cursor, len(self.lines_of(self.cursor)) - 1):
                self.show((self.cursor, 0))

    def copy_block(self) -> None:
        if self.cursor < len(self.blocks):
            self.app.copy_to_clipboard(self.transcript.blocks[self.cursor].text)

    def expand_all(self) -> None:
        self.transcript.expand(not self.transcript.expanded)
        self.forget()
        if self.top:
            self.show((self.top[0], 0))
        else:
            self.show(None)
