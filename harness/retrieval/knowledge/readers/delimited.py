"""CSV and TSV as spreadsheets and people save them: the delimiter and the header row are found by their content."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from harness.retrieval.knowledge.passages import Columns, SourceSection, Unreadable
from harness.retrieval.knowledge.readers.records import CONTENTS, KEYS, TAGS, TITLES, layout_of, plain_name

SENTENCE = re.compile(r"\S+ \S+ \S+[.?!]$|[。？]$|.{60}")
DELIMITERS = ",;\t|"
EXCEL_HINT = re.compile(r'\s*"?sep=(.)"?\n', re.IGNORECASE)
LONGEST_CELL = 1 << 30
SAMPLE_LENGTH = 65_536
SAMPLE_ROWS = 30
HEADER_SLACK = 3  # how many rows below the first full one a header may be


class DelimiterFit(NamedTuple):
    """How well a delimiter suits a file. The greater is the better."""

    known_names: int  # in the header
    has_columns: bool
    regular_rows: int  # of the commonest width


class HeaderRow(NamedTuple):
    fit: DelimiterFit
    line: int
    names: tuple[str, ...]


def delimited(text: str, name: str, columns: Columns) -> Iterator[SourceSection]:
    csv.field_size_limit(LONGEST_CELL)
    hint = EXCEL_HINT.match(text)
    if hint:
        delimiter = hint[1]
        text = "\n" * hint[0].count("\n") + text[hint.end() :]  # blank lines keep the line numbers right
    else:
        delimiter = max(DELIMITERS, key=lambda each: _header(text, each, columns).fit)
    fit, header_line, names = _header(text, delimiter, columns)
    if not names:
        return
    if not fit.known_names and any(SENTENCE.search(cell) for cell in names):  # no header: the first row is data too
        header_line, names = header_line - 1, ("",) * len(names)
    layout = layout_of(names, columns)
    for line, row in _rows(text, delimiter):
        if line <= header_line or tuple(cell.strip() for cell in row) == names:
            continue
        if any(cell.strip() for cell in row[len(names) :]):
            raise Unreadable(f"line {line} has more cells than the header; put quotes around text with {delimiter!r}")
        yield layout.section(row, name, f":{line}")


def _header(text: str, delimiter: str, columns: Columns) -> HeaderRow:
    """The likeliest header, given this delimiter. Titles and notes above it are passed over."""
    rows = list(islice(_rows(text[:SAMPLE_LENGTH], delimiter, strict=False), SAMPLE_ROWS))
    if not rows:
        return HeaderRow(DelimiterFit(0, False, 0), 0, ())
    usual = {*TITLES, *CONTENTS, *TAGS, *KEYS, *map(plain_name, (columns.title or "", *columns.content))} - {""}
    widths = [sum(1 for cell in row if cell.strip()) for _, row in rows]
    width, regular = max(Counter(widths).items(), key=lambda item: (item[1], item[0]))
    first_full = next(at for at, each in enumerate(widths) if each >= width)
    known = [sum(plain_name(cell) in usual for cell in row) for _, row in rows[: first_full + 1 + HEADER_SLACK]]

    def likelihood(at: int) -> tuple[int, bool]:
        if at > first_full and known[at] == 1:  # among the data, one usual name is chance
            return 0, False
        return known[at], at == first_full

    best = max(range(len(known)), key=likelihood)
    line, cells = rows[best]
    return HeaderRow(DelimiterFit(known[best], width > 1, regular), line, tuple(cell.strip() for cell in cells))


def _rows(text: str, delimiter: str, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Rows that are not empty, each with its first line."""
    ended = False

    def lines() -> Iterator[str]:
        nonlocal ended
        yield from io.StringIO(text)
        ended = True

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for row in reader:
        if ended and strict:
            raise Unreadable(f"line {line} opens a quote that is never closed")
        if any(cell.strip() for cell in row):
            yield line, row
        line = reader.line_num + 1
