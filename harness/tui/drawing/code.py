"""Highlighted code and diffs. Long texts are cut into pieces, so that only those in view or new cost time."""

import contextlib
import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Token
from pygments.util import ClassNotFound
from rich._wrap import divide_line
from rich.cells import cell_len
from rich.text import Text
from textual.strip import Strip

from harness.records.text import printable
from harness.tui.drawing.look import TAB_SIZE, Look

TOKEN_STYLES = (
    (Token.Comment, "muted"),
    (Token.Keyword.Constant, "warning"),
    (Token.Keyword, "accent"),
    (Token.Operator.Word, "accent"),
    (Token.String, "success"),
    (Token.Literal.Number, "warning"),
    (Token.Name.Function, "primary"),
    (Token.Name.Class, "primary"),
    (Token.Name.Tag, "primary"),
    (Token.Name.Decorator, "secondary"),
    (Token.Name.Builtin, "secondary"),
    (Token.Generic.Inserted, "success"),
    (Token.Generic.Deleted, "error"),
    (Token.Generic.Heading, "bold primary"),
    (Token.Generic.Subheading, "primary"),
)
HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
PIECE_LINES = 30
LONG_LINE = 2000  # characters; anything longer is data, and is not highlighted


class DiffLine(NamedTuple):
    sign: str  # "+", "-", " ", or "" for a line about the diff
    number: int
    text: str
    path: str = ""


def pieces(text: str) -> Iterator[str]:
    """Cuts before a top-level line where it can, since a lexer starts afresh in each piece."""
    held: list[str] = []
    for line in text.split("\n"):
        if len(held) >= PIECE_LINES * 3 or (len(held) >= PIECE_LINES and not held[-1] and line[:1].strip()):
            yield "\n".join(held)
            held = []
        held.append(line)
        while len(held[-1]) > LONG_LINE * 4:
            *held, line = [*held[:-1], held[-1][: LONG_LINE * 4], held[-1][LONG_LINE * 4 :]]
            yield "\n".join(held)
            held = [line]
    yield "\n".join(held)


def code_lines(text: str, syntax: str, look: Look, width: int) -> list[Strip]:
    rows = (row for piece in pieces(printable(text)) for row in highlight(piece, syntax))
    return [line for row in rows for line in look.lines(row, width)]


def code_height(piece: str, width: int) -> int:
    """The length of `code_lines`, at a small part of its cost."""
    height = 0
    for row in piece.split("\n"):
        if "\t" in row:
            (text := Text(row)).expand_tabs(TAB_SIZE)
            row = text.plain
        height += 1 if cell_len(row) <= width else 1 + len(divide_line(row, width))
    return height


def parse_diff(diff: str, name_files: bool = True) -> list[DiffLine]:
    """Hunks are followed by their counts, so a removed `-- comment` is not taken for a file's header."""
    rows: list[DiffLine] = []
    path, old, new, old_left, new_left = "", 0, 0, 0, 0
    for line in printable(diff).rstrip("\n").split("\n"):
        sign = line[:1] or " "
        if (old_left > 0 or new_left > 0) and sign in "+- ":
            rows.append(DiffLine(sign, old if sign == "-" else new, line[1:], path))
            old, old_left = old + (sign != "+"), old_left - (sign != "+")
            new, new_left = new + (sign != "-"), new_left - (sign != "-")
        elif hunk := HUNK.match(line):
            old, old_left, new, new_left = (int(count or 1) for count in hunk.groups())
            rows += [DiffLine("", 0, "⋯")] if rows and rows[-1].sign else []
        elif line.startswith(("--- ", "+++ ")):
            path = path if line[4:] == "/dev/null" else re.sub(r"^[ab]/", "", line[4:])
            rows += [DiffLine("", 0, path, path)] if sign == "+" and name_files else []
        elif not line.startswith(("diff --git ", "index ")):
            rows.append(DiffLine("", 0, line))
    return rows


def diff_lines(rows: list[DiffLine], look: Look, width: int) -> list[Strip]:
    lines: list[Strip] = []
    for row in rows:
        if not row.sign:
            lines += look.lines(Text(row.text, "bold" if row.path else "muted"), width)
            continue
        (text,) = highlight(row.text, row.path)
        colour, tint = {"+": ("success", "added"), "-": ("error", "removed")}.get(row.sign, ("muted", ""))
        drawn = look.hang(look.lines(text, width - 7), f"{row.number:>4} {row.sign} ", colour)
        lines += look.shade(drawn, width, tint) if tint else drawn
    return lines


def highlight(code: str, syntax: str) -> list[Text]:
    lexer = lexer_for(syntax)
    text = Text()
    if lexer and max(map(len, code.split("\n"))) < LONG_LINE:
        for kind, value in lexer.get_tokens(code + "\n"):
            text.append(value, _style_of(kind))
    if text.plain != code + "\n":  # also when the lexer has rewritten it
        text = Text(code)
    return list(text.split("\n", allow_blank=True))[: code.count("\n") + 1]


@functools.lru_cache(256)
def lexer_for(syntax: str) -> Lexer | None:
    """By a language's name or a file's."""
    if syntax not in ("", "text"):
        with contextlib.suppress(ClassNotFound):
            return (get_lexer_for_filename if "." in syntax else get_lexer_by_name)(syntax, stripnl=False)
    return None


@functools.cache
def _style_of(kind: tuple[str, ...]) -> str | None:
    return next((style for family, style in TOKEN_STYLES if kind[: len(family)] == family), None)
