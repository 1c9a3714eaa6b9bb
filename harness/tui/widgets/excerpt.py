"""A long text, file or diff as blocks for a Scroller."""

from dataclasses import dataclass

from textual.strip import Strip

from harness.tui.drawing.code import PIECE_LINES, DiffLine, code_lines, diff_lines, parse_diff, pieces
from harness.tui.drawing.look import Look


@dataclass(eq=False)
class CodeExcerpt:
    text: str
    syntax: str

    def draw(self, look: Look, width: int) -> list[Strip]:
        return code_lines(self.text, self.syntax, look, width)


@dataclass(eq=False)
class DiffExcerpt:
    rows: list[DiffLine]

    @property
    def text(self) -> str:
        return "\n".join(row.text for row in self.rows)

    def draw(self, look: Look, width: int) -> list[Strip]:
        return diff_lines(self.rows, look, width)


def excerpts(text: str, syntax: str, name_files: bool = True) -> list[CodeExcerpt | DiffExcerpt]:
    if syntax != "diff":
        return [CodeExcerpt(piece, syntax) for piece in pieces(text.rstrip("\n"))]
    rows = parse_diff(text, name_files)
    return [DiffExcerpt(rows[start : start + PIECE_LINES]) for start in range(0, len(rows), PIECE_LINES)]
