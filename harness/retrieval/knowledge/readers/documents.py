"""Prose: Markdown, text, HTML and PDF. A heading is a section's title, and the headings above it are its tags."""

import re
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.retrieval.knowledge.passages import SourceSection, Unreadable
from harness.retrieval.knowledge.readers.records import listed

FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.{0,20000}?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
NOT_CONTENT = "script, style, template, noscript, svg, nav, title, [role=navigation], a.headerlink"
_pdfium = threading.Lock()  # PDFium is not thread-safe


def plain(text: str, name: str) -> Iterator[SourceSection]:
    yield SourceSection(name, text, place=":1")


def markdown(text: str, name: str) -> Iterator[SourceSection]:
    from markdown_it import MarkdownIt

    about, text = _front_matter(text)
    name = str(about.get("title") or name)
    tags = listed(about.get("tags")) + listed(about.get("keywords"))
    tokens = MarkdownIt("commonmark").disable("inline").parse(text)
    lines = text.split("\n")
    above: dict[str, str] = {}  # "h2" -> its text
    level, start = "", 0

    def section(end: int, next_level: str) -> Iterator[SourceSection]:
        *parents, title = above.values() or [name]
        labels = (*tags, *parents)
        if about.get("title") and name not in (title, *parents):
            labels = (*tags, name, *parents)
        content = "\n".join(lines[start:end])
        if content.strip():
            yield SourceSection(title, content, labels, f":{start + 1}")
        elif level and next_level <= level:  # no section below it would carry this heading
            yield SourceSection(title, title, labels, f":{start}")

    for at, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            yield from section(token.map[0], token.tag)
            above = {tag: heading for tag, heading in above.items() if tag < token.tag}
            above[token.tag] = tokens[at + 1].content or name
            level, start = token.tag, token.map[1]
    yield from section(len(lines), "")


def html(text: str, name: str) -> Iterator[SourceSection]:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(text, "html.parser")
    title = page.title.get_text(" ", strip=True) if page.title else ""
    keywords = page.select_one("meta[name=keywords i]")
    tags = listed(keywords.get("content")) if keywords else ()
    for element in page.select(NOT_CONTENT):
        element.decompose()
    converter = MarkdownConverter(
        heading_style="atx", strip=["a", "img"], escape_asterisks=False, escape_underscores=False
    )
    for section in markdown(converter.convert_soup(page).replace("\xa0", " "), title or name):
        yield replace(section, tags=tags + section.tags, place="")


def pdf(path: Path) -> Iterator[SourceSection]:
    import pypdfium2

    try:
        with _pdfium, pypdfium2.PdfDocument(path) as document:
            pages = [page.get_textpage().get_text_bounded() for page in document]
            marks = [(mark.get_dest(), mark.get_title()) for mark in document.get_toc()]
            headings = [(target.get_index(), heading) for target, heading in marks if target]
            name = document.get_metadata_value("Title").strip() or path.stem
    except pypdfium2.PdfiumError as error:
        raise Unreadable(f"not a readable PDF: {error}") from None
    if not any(page.strip() for page in pages):
        raise Unreadable("the PDF holds no text; run a scan through OCR first")
    starting: dict[int, list[str]] = {}
    for index, heading in headings:
        starting.setdefault(index, []).append(heading)

    def section(title: str, content: str, place: str) -> SourceSection:
        tags = () if title == name else (name,)
        return SourceSection(title, content, tags, place)

    title = name
    for index, page in enumerate(pages):
        rest = re.sub("[\x02\ufffe]", "", page.replace("\r\n", "\n"))  # PDFium's marks for a hyphen at a line end
        place = f"#page={index + 1}"
        for heading in filter(None, starting.get(index, [])):
            at = rest.rfind("\n", 0, max(rest.find(heading), 0)) + 1
            yield section(title, rest[:at], place)
            title, rest = heading, rest[at:]
        yield section(title, rest, place)


def _front_matter(text: str) -> tuple[dict[str, Any], str]:
    """The YAML block's values, and the text with blank lines in its place. Other keys stay as content."""
    found = FRONT_MATTER.match(text)
    if not found:
        return {}, text
    import yaml

    try:
        about = yaml.load(found[1], yaml.BaseLoader)  # every value stays text
    except yaml.YAMLError:
        about = None
    if not isinstance(about, dict):
        return {}, text
    flat = {key: value for key, value in about.items() if isinstance(value, str)}
    flat |= {key: [v for v in value if isinstance(v, str)] for key, value in about.items() if isinstance(value, list)}
    others = [
        f"{key}: {value if isinstance(value, str) else ', '.join(value)}"
        for key, value in flat.items()
        if key not in ("title", "tags", "keywords")
    ]
    kept = "\n".join(" ".join(line.split()) for line in others)
    return flat, kept + "\n" * (found[0].count("\n") - kept.count("\n")) + text[found.end() :]
