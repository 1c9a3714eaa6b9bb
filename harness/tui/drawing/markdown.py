"""Markdown that may still be growing. Each finished paragraph, list item or code block is parsed only once."""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, TableElement
from rich.table import Table
from rich.text import Text
from textual.strip import Strip

from harness.records.text import printable
from harness.tui.drawing.code import code_height, code_lines, highlight, pieces
from harness.tui.drawing.lazy import Chain, Deferred
from harness.tui.drawing.look import Look

# Without HTML, images and link definitions, `List<T>` and `[k]: v` show as they were typed.
PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable(["reference", "image"])
OUTLINER = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["reference", "inline"])
PLAIN_LINKS = Markdown("", hyperlinks=False)  # a link shows where it leads
PARAGRAPH_RUN = re.compile(r"(?:.+\n?){1,20}")  # a paragraph of hundreds of lines is not laid out anew for each word
BLANK = Strip([])
MARGIN = "  "


class Part(NamedTuple):
    source: str
    syntax: str | None  # set for a code block, whose `source` is the code alone
    gap: bool
    paragraph: bool = False


class Document:
    """Give `lines` the same text, or a longer one that starts with it. They come with a margin beside `width`."""

    def __init__(self) -> None:
        self._settled: list[Part] = []
        self._read = 0  # lines of source that the settled parts cover
        self._drawn: tuple[Look, int, int, list[Sequence[Strip]]] | None = None

    def lines(self, text: str, look: Look, width: int) -> Chain:
        source = printable(text).split("\n")
        starts, parts = _outline(source, self._read)
        if len(parts) > 2:  # the last line may yet turn out to belong to the part before it
            self._settled += parts[:-2]
            self._read = starts[-2]
        count, drawn = self._drawn[2:] if self._drawn and self._drawn[:2] == (look, width) else (0, [])
        drawn += _draw(self._settled[count:], look, width)
        self._drawn = (look, width, len(self._settled), drawn)
        return Chain(*drawn, *_draw(parts[-2:], look, width))


def _outline(source: list[str], first: int) -> tuple[list[int], list[Part]]:
    starts, parts = list[int](), list[Part]()
    for token in OUTLINER.parse("\n".join(source[first:])):
        item = token.type == "list_item_open" and token.level == 1
        if token.map and (item or (token.level == 0 and not token.type.endswith("list_open"))):
            start, end = (first + line for line in token.map)
            gap = bool(first or parts) and not (item and source[start - 1].strip())
            if token.type in ("fence", "code_block"):
                parts.append(Part(token.content.rstrip("\n"), token.info.strip().partition(" ")[0], gap))
            else:
                parts.append(Part("\n".join(source[start:end]), None, gap, token.type == "paragraph_open"))
            starts.append(start)
    return starts, parts


def _draw(parts: list[Part], look: Look, width: int) -> Iterator[Sequence[Strip]]:
    for source, syntax, gap, paragraph in parts:
        yield [BLANK] * gap
        if syntax is None:
            runs = PARAGRAPH_RUN.findall(source) if paragraph else [source]
            yield from (_prose_lines(run, look, width) for run in runs)
        else:
            yield from (_code_lines(piece, syntax, look, width) for piece in pieces(source))


@functools.lru_cache(512)
def _code_lines(code: str, syntax: str, look: Look, width: int) -> Deferred:
    """With no border or padding, so that a selection copies as it should be pasted."""
    return Deferred(
        code_height(code, width),
        lambda: look.hang(look.shade(code_lines(code, syntax, look, width), width, "raised"), MARGIN),
    )


@functools.lru_cache(256)
def _prose_lines(source: str, look: Look, width: int) -> list[Strip]:
    lines = look.lines(Prose(source), width)
    filled = [number for number, line in enumerate(lines) if line.text.strip()]
    return look.hang(lines[filled[0] : filled[-1] + 1] if filled else look.lines(Text(source), width), MARGIN)


class LeftHeading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class NestedCode(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield from highlight(self.text.plain.rstrip(), self.lexer_name)


class FoldingTable(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                table.show_edge = False
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class Prose(Markdown):
    elements = Markdown.elements | {"heading_open": LeftHeading, "fence": NestedCode, "code_block": NestedCode}
    elements |= {"table_open": FoldingTable}

    def __init__(self, source: str) -> None:
        vars(self).update(vars(PLAIN_LINKS))  # Markdown's own constructor builds a parser each time
        self.parsed = PARSER.parse(source)
        for child in (child for token in self.parsed for child in token.children or ()):
            child.content = printable(child.content)  # an entity can spell a control character
            child.type = "hardbreak" if child.type == "softbreak" else child.type
