"""CSV and TSV as spreadsheets and people save them: the delimiter and the header row are found by their content."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from harness.retrieval.knowledge.passages import Columns, Section, Unreadable
from harness.retrieval.knowledge.readers.records import CONTENTS, KEYS, TAGS, TITLES, layout_of, plain_name

SENTENCE = re.compile(r"\S+ \S+ \S+[.?!]$|[。？]$|.{60}")
DELIMITERS = ",;\t|"


def delimited(text: str, name: str, columns: Columns) -> Iterator[Section]:
    csv.field_size_limit(1 << 30)
    hint = re.match(r'\s*"?sep=(.)"?\n', text, re.IGNORECASE)  # Excel's
    text = "\n" * hint[0].count("\n") + text[hint.end() :] if hint else text
    delimiter = hint[1] if hint else max(DELIMITERS, key=lambda each: _header(text[:65536], each, columns)[0])
    fit, header_line, names = _header(text[:65536], delimiter, columns)
    if not names:
        return
    if not fit[0] and any(SENTENCE.search(cell) for cell in names):  # no header: the first row is data too
        header_line, names = header_line - 1, ("",) * len(names)
    layout = layout_of(names, columns)
    for line, row in _rows(text, delimiter):
        if line <= header_line or tuple(cell.strip() for cell in row) == names:
            continue
        if any(cell.strip() for cell in row[len(names) :]):
            raise Unreadable(f"line {line} has more cells than the header; put quotes around text with {delimiter!r}")
        yield layout.section(row, name, f":{line}")


def _header(sample: str, delimiter: str, columns: Columns) -> tuple[tuple[int, bool, int], int, tuple[str, ...]]:
    """How well the delimiter fits, and the header's line and names. Titles and notes above it are passed over."""
    rows = list(islice(_rows(sample, delimiter, strict=False), 30))
    if not rows:
        return (0, False, 0), 0, ()
    usual = {*TITLES, *CONTENTS, *TAGS, *KEYS, *map(plain_name, (columns.title or "", *columns.content))} - {""}
    widths = [sum(1 for cell in row if cell.strip()) for _, row in rows]
    width, regular = max(Counter(widths).items(), key=lambda item: (item[1], item[0]))
    first = next(at for at, each in enumerate(widths) if each >= width)
    named = [sum(plain_name(cell) in usual for cell in row) for _, row in rows[: first + 4]]
    at = max(range(len(named)), key=lambda at: (named[at] if at <= first or named[at] > 1 else 0, at == first))
    return (named[at], width > 1, regular), rows[at][0], tuple(cell.strip() for cell in rows[at][1])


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
