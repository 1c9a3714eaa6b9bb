"""What the conversation is made of, and how each kind looks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from rich.text import Text
from textual.strip import Strip

from harness.frontend import describe
from harness.records.events import ToolFinished
from harness.records.text import counted, printable
from harness.tui.drawing.code import code_lines, diff_lines, parse_diff
from harness.tui.drawing.lazy import Chain
from harness.tui.drawing.look import Look, one_line
from harness.tui.drawing.markdown import Document

PREVIEW_LINES = 5  # of output or reasoning that is still arriving
MESSAGE_LINES = 14
OPEN_LINES = 400
LIVE_CHARACTERS = 32_000
NOTE_LOOKS = {"info": ("·", "muted"), "answer": ("•", ""), "warning": ("!", "warning"), "error": ("✗", "error")}


@dataclass(eq=False)
class Block:
    text: str
    open: bool = field(default=False, kw_only=True)
    gap: bool = field(default=False, kw_only=True)  # a blank line above
    live: bool = field(default=False, kw_only=True)

    COMPACT = True  # it sits close to other compact blocks

    def draw(self, look: Look, width: int) -> Sequence[Strip]:
        return Chain([Strip([])] * self.gap, self.body(look, width))

    def body(self, look: Look, width: int) -> Sequence[Strip]:
        raise NotImplementedError

    def extend(self, text: str) -> None:
        self.text += text

    def heading(self, look: Look, width: int, title: Text, outcome: Text | None = None) -> Strip:
        mark = Text.assemble("  ", ("▾ " if self.open else "▸ ", "primary" if self.live else "muted"))
        if outcome:
            outcome.truncate(max(width // 2, width - title.cell_len - 6), overflow="ellipsis")
            title.truncate(max(width - outcome.cell_len - 6, 1), overflow="ellipsis")
        return look.line(Text.assemble(mark, title, "  " if outcome else "", outcome or ""), width)


@dataclass(eq=False)
class Said(Block):
    id: str = ""

    COMPACT = False

    def body(self, look: Look, width: int) -> list[Strip]:
        source = printable(self.text).strip("\n")
        shown = source if self.open else source[: MESSAGE_LINES * width]
        lines = look.lines(Text(shown), width - 2)
        if not self.open and (len(lines) > MESSAGE_LINES or shown != source):
            more = Text(f"▸ {counted(len(source.splitlines()), 'line')} in all", "muted")
            lines = lines[: MESSAGE_LINES - 2] + look.lines(more, width - 2)
        return look.shade(look.hang(lines, "❯ ", "bold primary"), width, "raised")


@dataclass(eq=False)
class Prose(Block):
    document: Document | None = None  # kept while the text grows

    COMPACT = False

    def body(self, look: Look, width: int) -> Sequence[Strip]:
        document = self.document or Document()
        self.document = document if self.live else None
        return document.lines(self.text, look, width - 2)


class Thought(Block):
    def body(self, look: Look, width: int) -> list[Strip]:
        folded = not (self.open or self.live)
        title = Text.assemble(("think ", "muted"), one_line(self.text.replace("**", "") * folded, "thought"))
        shown = self.text if self.open else "" if folded else _tail(self.text, width)
        lines = look.lines(Text(printable(shown).strip(), "thought"), width - 4) if shown.strip() else []
        return [self.heading(look, width, title), *_under(look, lines if self.open else lines[-PREVIEW_LINES:])]


@dataclass(eq=False)
class Call(Block):
    """`text` is the live output, then the result or the diff."""

    tool: str = ""
    subject: str = ""
    outcome: str = ""
    status: str = "ok"
    syntax: str = "text"
    id: str = ""
    trimmed: bool = False

    def extend(self, text: str) -> None:
        self.text = (self.text + text)[-LIVE_CHARACTERS:]

    def finish(self, event: ToolFinished) -> None:
        self.live, self.subject, self.id, self.status = False, event.subject, event.item.id, event.status
        self.text, self.outcome = event.diff or event.item.text, describe.tool_outcome(event)
        self.trimmed = bool(event.item.original and not event.diff)
        self.syntax = "diff" if event.diff else event.item.span.path if event.item.span else "text"

    def body(self, look: Look, width: int) -> list[Strip]:
        name = "!" if self.tool == "shell" else f"{one_line(self.tool).plain:<5}"
        title = Text.assemble((f"{name} ", "primary" if self.live else "muted"), one_line(self.subject))
        style = {"ok": "muted", "failed": "error"}.get(self.status, "warning")
        outcome = Text(self.outcome, style)
        if re.match(r"\+\d+ [-−]\d+", self.outcome):
            outcome.highlight_regex(r"\+[1-9]\d*", "success")
            outcome.highlight_regex(r"[-−][1-9]\d*", "error")
        cut = "\n" in self.subject or title.cell_len + outcome.cell_len + 6 > width
        whole = code_lines(self.subject, "bash", look, width - 4) if self.open and cut else []
        return [self.heading(look, width, title, outcome), *_under(look, whole + self._detail(look, width - 4))]

    def _detail(self, look: Look, width: int) -> list[Strip]:
        if not self.text.strip() or not (self.open or self.live):
            return []
        if self.live:
            count = PREVIEW_LINES * (4 if self.open else 1)
            rows = [row.rstrip("\r").rpartition("\r")[2] for row in self.text.rstrip().rsplit("\n", count)[-count:]]
            return [look.line(Text(printable(row[: width * 4]).expandtabs(4), "muted"), width) for row in rows]
        if self.syntax == "diff":
            changes = parse_diff(self.text, name_files=self.text.count("\n+++ ") > 1)
            lines, left = diff_lines(changes[:OPEN_LINES], look, width), len(changes) - OPEN_LINES
        else:
            rows = self.text.rstrip().split("\n")
            lines, left = code_lines("\n".join(rows[:OPEN_LINES]), self.syntax, look, width), len(rows) - OPEN_LINES
        rest = "/diff" if self.syntax == "diff" else f"/open {printable(self.id)}"
        return lines + (look.lines(Text(f"{rest} shows all of it", "muted"), width) if left > 0 or self.trimmed else [])


@dataclass(eq=False)
class Note(Block):
    level: str = "info"
    detail: str = ""

    def body(self, look: Look, width: int) -> list[Strip]:
        mark, style = NOTE_LOOKS.get(self.level, NOTE_LOOKS["answer"])
        mark = "▾" if self.detail and self.open else "▸" if self.detail else mark
        lines = look.hang(look.lines(Text(self.text.rstrip(), style), width - 4), f"  {mark} ", style or "primary")
        detail = look.lines(Text(printable(self.detail), "muted"), width - 4) if self.detail and self.open else []
        return lines + _under(look, detail)


def _under(look: Look, lines: list[Strip]) -> list[Strip]:
    return look.hang(lines, "  │ ", "rule", "  │ ")


def _tail(text: str, width: int) -> str:
    """From the start of a line where it can, so that the words do not rewrap as the text grows."""
    return "\n".join(text[-width * 40 :].rstrip().split("\n")[-PREVIEW_LINES:])
