"""A question from the engine, above the prompt.

It never takes the keyboard. Only Enter answers it, and only when the draft is empty or was typed as an answer,
so that no sentence in progress and no doubled Enter can approve anything.
"""

import time

from rich.text import Text
from textual.app import ComposeResult
from textual.strip import Strip
from textual.widget import Widget

from harness.agent.protocol import Answer, Question
from harness.frontend.answers import typed_answer
from harness.records.text import printable
from harness.tui.drawing.look import clickable, dotted, hint, one_line
from harness.tui.widgets.drawn import Drawn, Paragraph
from harness.tui.widgets.excerpt import excerpts
from harness.tui.widgets.scroller import Scroller

SETTLE_SECONDS = 0.4  # an Enter this soon after the question, or after another Enter, was meant for something else


class Approval(Widget):
    DEFAULT_CSS = """
    Approval { height: auto; margin: 1 1 0 1; border: round $warning; padding: 0 0 0 1; }
    Approval > * { height: 1; }
    Approval > Paragraph { margin-right: 1; }
    """

    def __init__(self, question: Question, draft: str) -> None:
        super().__init__()
        self.question, self.draft = question, draft
        self.cursor = 0
        self.body = Body(excerpts(question.body, question.syntax, question.body.count("\n+++ ") > 1))
        self.choices = Choices(self)
        self._interrupted_typing = bool(draft)
        self._quiet_since = time.monotonic()

    def compose(self) -> ComposeResult:
        question, mark, reason = printable(self.question.title).partition("? ")
        yield Paragraph(Text.assemble((question + mark, "bold"), (reason, "muted")))
        if self.question.body.strip():
            yield self.body
        yield self.choices

    def typed(self, draft: str) -> None:
        self.draft = draft
        self._interrupted_typing &= bool(draft)
        self.choices.redraw()

    def move(self, count: int) -> None:
        self.cursor = (self.cursor + count) % len(self.question.choices)
        self.choices.redraw()

    def pending(self) -> Answer | None:
        """What Enter would answer. None when the draft is a message."""
        marked, text = self.question.choices[self.cursor], self.draft.strip()
        if text and self._interrupted_typing:
            return None
        if answer := typed_answer(self.question, text):
            return answer
        return Answer(self.question.id, marked.id, text) if not text or (marked.takes_text and self.cursor) else None

    def settled(self) -> bool:
        """Whether an Enter or a click now is deliberate. A held key never is."""
        quiet, self._quiet_since = time.monotonic() - self._quiet_since, time.monotonic()
        return quiet >= SETTLE_SECONDS


class Body(Scroller):
    def on_resize(self) -> None:
        """As tall as its text, while the conversation keeps some room."""
        self.styles.height = len(self._places_from((0, 0), max(self.app.size.height * 7 // 10 - 8, 3)))
        self.call_after_refresh(self._moved_view)

    def redraw(self) -> None:
        super().redraw()
        self._moved_view()

    def _moved_view(self) -> None:
        if isinstance(self.parent, Approval):
            self.parent.choices.redraw()


class Choices(Drawn):
    FITS = True

    def __init__(self, approval: Approval) -> None:
        super().__init__()
        self.approval = approval

    def draw(self, width: int, height: int) -> list[Strip]:
        look, keys, answer = self.look, self.keymap, self.approval.pending()
        more = Text() if self.approval.body.at_end else Text(f"↓ more: {keys.label('page_down')}", "warning")
        lines = [look.line(more, width)]
        for choice in self.approval.question.choices:
            chosen = answer is not None and answer.choice == choice.id
            label = one_line(choice.label, "bold" if chosen else "")
            extra = f"  type “{choice.key} …” to say why" if choice.takes_text else ""
            text = Text.assemble(label, (extra, "muted"))
            action = f"screen.answer({self.approval.question.id}, {choice.id!r})"
            mark = f"{'›' if chosen else ' '} {printable(choice.key)}  "
            drawn = look.hang(look.lines(clickable(text, action), width - 6), mark, "bold primary")
            lines += look.shade(drawn, width - 1, "chosen") if chosen else drawn
        send, stop = keys.label("send"), hint(keys.label("interrupt"), "stops")
        if answer:
            hints = dotted(hint("↑↓", "or a letter chooses"), hint(send, "confirms"), stop)
        else:
            hints = dotted(hint(send, "sends your draft; the question waits"), stop)
        return [*lines, look.line(hints, width)]
