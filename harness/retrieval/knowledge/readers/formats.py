"""Chooses a source's reader, and cuts what it reads into passages with no secrets in them."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from harness.records.text import ESCAPES, clip, well_formed
from harness.retrieval.knowledge import sentences
from harness.retrieval.knowledge.passages import Origin, Section, Unreadable, mask_all
from harness.retrieval.knowledge.readers import documents, records
from harness.retrieval.knowledge.readers.delimited import delimited
from harness.retrieval.knowledge.readers.suffixes import CSV, DATABASE, HTML, JSON_LINES, MARKDOWN, PDF, TEXT
from harness.workspace.files.reading import decode

LARGEST_FILE = 256 << 20
LONGEST_TITLE = 300


def read(path: Path, origin: Origin, mask: Callable[[str], str]) -> Iterator[Section]:
    prose = not origin.table and path.suffix.lower() in (*MARKDOWN, *TEXT, "")
    try:
        sections = _sections(path, origin)
        while batch := list(islice(sections, 200)):
            fields = [(each.title, each.content, "\n".join(origin.tags + each.tags), each.place) for each in batch]
            texts = iter(mask_all(mask, [well_formed(text).replace("\0", " ") for each in fields for text in each]))
            for whole_title, content, tags, place in zip(texts, texts, texts, texts, strict=True):
                title = clip(whole_title, LONGEST_TITLE)
                labels = tuple(clip(tag, 100) for tag in tags.splitlines()[:50])
                if len(whole_title) > LONGEST_TITLE and whole_title != content:
                    content = f"{whole_title}\n{content}"
                for offset, passage in sentences.passages(content):
                    yield Section(title, passage, labels, f":{int(place[1:]) + offset}" if prose else clip(place, 200))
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
        return delimited(_text(path), path.stem, origin.columns)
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
    if text.count("\0", 0, 8000) > 1:
        raise Unreadable("it is a binary file")
    text = ESCAPES.sub("", text).replace("\0", "").replace("\xa0", " ").replace("\r\n", "\n").replace("\r", "\n")
    return "\n".join(line.rstrip(" ") for line in text.split("\n"))
