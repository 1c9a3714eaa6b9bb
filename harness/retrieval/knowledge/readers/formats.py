"""Chooses a source's reader, and cuts what it reads into passages with no secrets in them."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.records.text import clip, well_formed
from harness.retrieval.knowledge import sentences
from harness.retrieval.knowledge.passages import Origin, Section, Unreadable
from harness.retrieval.knowledge.readers import documents, records
from harness.retrieval.knowledge.readers.suffixes import CSV, DATABASE, HTML, JSON_LINES, MARKDOWN, PDF, TEXT
from harness.workspace.files import decode

LARGEST_FILE = 256 << 20


def read(path: Path, origin: Origin, mask: Callable[[str], str]) -> Iterator[Section]:
    def clean(text: str) -> str:
        return mask(well_formed(text).replace("\0", " "))

    try:
        for section in _sections(path, origin):
            title = clip(clean(section.title), 300)
            tags = tuple(clip(clean(tag), 100) for tag in (*origin.tags, *section.tags)[:50])
            content = section.content if len(section.title) <= 300 else f"{section.title}\n{section.content}"
            line = re.fullmatch(r":(\d+)", section.place) if path.suffix.lower() not in CSV + JSON_LINES else None
            place = section.place if line else clip(clean(section.place), 200)
            for offset, passage in sentences.passages(clean(content)):
                yield Section(title, passage, tags, f":{int(line[1]) + offset}" if line else place)
    except OSError as error:
        raise Unreadable(error.strerror or str(error)) from None
    except RecursionError:
        raise Unreadable("it is nested too deeply") from None


def _sections(path: Path, origin: Origin) -> Iterator[Section]:
    suffix = path.suffix.lower()
    if origin.table or suffix in DATABASE:
        return records.table(path, origin.table, origin.columns)
    if path.stat().st_size > LARGEST_FILE:
        raise Unreadable(f"a file may hold {LARGEST_FILE >> 20} MB at most; split it")
    if suffix in PDF:
        return documents.pdf(path)
    if suffix in CSV:
        return records.delimited(_text(path), path.stem, origin.columns)
    if suffix in (*JSON_LINES, ".json"):
        return records.json_lines(_text(path), path.stem, origin.columns)
    if suffix in HTML:
        return documents.html(_text(path), path.stem)
    if suffix in MARKDOWN:
        return documents.markdown(_text(path), path.stem)
    if suffix in TEXT or not (suffix or path.name.startswith(".")):
        return documents.plain(_text(path), path.stem)
    raise Unreadable("knowledge is read from Markdown, text, HTML, PDF, CSV, JSON Lines, or SQLite with --table")


def _text(path: Path) -> str:
    text = decode(path.read_bytes()).rstrip("\0\x1a")
    if "\0" in text:
        raise Unreadable("it is a binary file")
    return text.replace("\r\n", "\n").replace("\r", "\n")
