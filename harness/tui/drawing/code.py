"""Highlighted code and diffs. Long texts are cut into pieces, so that only those in view or new cost time."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Token
from pygments.util import ClassNotFound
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
MAX_PIECE_LINES = 90
MAX_PIECE_LINE_LENGTH = 8000  # characters; a longer line is spread over several pieces
DIFF_GUTTER_WIDTH = 7  # a line's number and sign
SIGN_LOOKS = {"+": ("success", "added"), "-": ("error", "removed"), " ": ("muted", "")}  # a colour and a tint


class DiffLine(NamedTuple):
    sign: str  # "+", "-", " ", or "" for a line about the diff
    number: int
    text: str
    path: str = ""


def pieces(text: str) -> Iterator[str]:
    """Cuts `text` into pieces, before a top-level line where it can, since a lexer starts afresh in each."""
    held: list[str] = []
    for line in text.split("\n"):
        is_good_cut = len(held) >= PIECE_LINES and not held[-1] and line[:1].strip()
        if is_good_cut or len(held) >= MAX_PIECE_LINES:
            yield "\n".join(held)
            held = []
        while len(line) > MAX_PIECE_LINE_LENGTH:
            yield "\n".join([*held, line[:MAX_PIECE_LINE_LENGTH]])
            held = []
            line = line[MAX_PIECE_LINE_LENGTH:]
        held.append(line)
    yield "\n".join(held)


def code_lines(text: str, syntax: str, look: Look, width: int) -> list[Strip]:
    rows = (row for piece in pieces(printable(text)) for row in highlight(piece, syntax))
    return [line for row in rows for line in look.lines(row, width)]


def code_height(piece: str, look: Look, width: int) -> int:
    """How many lines `code_lines` would give, without the cost of highlighting them."""
    height = 0
    for row in piece.split("\n"):
        if "\t" not in row and cell_len(row) <= width:
            height += 1
        else:
            height += len(Text(row).wrap(look.console, width, overflow="fold", tab_size=TAB_SIZE))
    return height


def has_several_files(diff: str) -> bool:
    return diff.count("\n+++ ") > 1


def parse_diff(diff: str, name_files: bool = True) -> list[DiffLine]:
    """Reads a unified diff. It counts each hunk's lines, so a removed `-- comment` is not taken for a header."""
    rows: list[DiffLine] = []
    path = ""
    old_number = new_number = 0
    old_left = new_left = 0  # lines that the current hunk has still to give
    for line in printable(diff).rstrip("\n").split("\n"):
        sign = line[:1] or " "
        if (old_left > 0 or new_left > 0) and sign in SIGN_LOOKS:
            number = old_number if sign == "-" else new_number
            rows.append(DiffLine(sign, number, line[1:], path))
            if sign != "+":
                old_number += 1
                old_left -= 1
            if sign != "-":
                new_number += 1
                new_left -= 1
        elif hunk := HUNK.match(line):
            old_number, old_left, new_number, new_left = (int(count or 1) for count in hunk.groups())
            if rows and rows[-1].sign:
                rows.append(DiffLine("", 0, "⋯"))
        elif line.startswith(("--- ", "+++ ")):
            _, _, name = line.partition(" ")
            if name != "/dev/null":
                path = re.sub(r"^[ab]/", "", name)
            if sign == "+" and name_files:
                rows.append(DiffLine("", 0, path, path))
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
        colour, tint = SIGN_LOOKS[row.sign]
        drawn = look.hang(look.lines(text, width - DIFF_GUTTER_WIDTH), f"{row.number:>4} {row.sign} ", colour)
        if tint:
            drawn = look.shade(drawn, width, tint)
        lines += drawn
    return lines


def highlight(code: str, syntax: str) -> list[Text]:
    lexer = lexer_for(syntax)
    text = Text()
    if lexer and max(map(len, code.split("\n"))) < LONG_LINE:
        for kind, value in lexer.get_tokens(code + "\n"):
            text.append(value, _style_of(kind))
    if text.plain != code + "\n":  # it was not highlighted, or the lexer has rewritten it
        text = Text(code)
    return list(text.split("\n", allow_blank=True))[: code.count("\n") + 1]


@functools.lru_cache(256)
def lexer_for(syntax: str) -> Lexer | None:
    """`syntax` is the name of a language or of a file."""
    if syntax in ("", "text"):
        return None
    try:
        if "." in syntax:
            return get_lexer_for_filename(syntax, stripnl=False)
        return get_lexer_by_name(syntax, stripnl=False)
    except ClassNotFound:
        return None


@functools.cache
def _style_of(kind: tuple[str, ...]) -> str | None:
    return next((style for family, style in TOKEN_STYLES if kind[: len(family)] == family), None)
