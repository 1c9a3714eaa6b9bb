"""Computes vectors ahead of queries: one for each source file and one for each of its larger symbols."""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from harness.retrieval.code.documents import Outline, current_text
from harness.retrieval.code.languages import module_of
from harness.retrieval.code.model import Model
from harness.retrieval.code.storage.database import Database
from harness.retrieval.code.storage.postings import Array
from harness.retrieval.code.storage.vectors import Labels, unpack
from harness.retrieval.code.symbols import Symbol
from harness.retrieval.text import PART, words
from harness.secrets import Secrets

BATCH_TEXTS = 128
SMALLEST_SYMBOL = 4  # lines
MOST_SYMBOLS = 300  # in one file
COMMENT_LINES = 12
DOCSTRING = re.compile(r"""\"\"\"|'''""")
COMMENT = re.compile(r"\s*(?:/\*+|\*+/?|//[/!]?|#(?=\s))")
SENTENCE_END = re.compile(r"""\.\s|。|\n\s*\n|\"\"\"|'''|\n\s*[@:]""")
WAITING = """
FROM files LEFT JOIN vectors USING (path)
WHERE segment AND tags = '' AND (vectors.file IS NOT files.id OR vectors.model IS NOT ?)
"""


def waiting_chunks(database: Database, model: Model) -> int:
    """A measure of the work that is left."""
    with database.transaction() as sql:
        return int(sql.execute(f"SELECT total(chunks) {WAITING}", [model.name]).fetchone()[0])


def embed_project(root: Path, database: Database, secrets: Secrets, model: Model) -> Iterator[tuple[int, int]]:
    """Yields (files done, files to do) after each batch that it stores. It can be dropped at any of them."""
    with database.transaction(write=True) as sql:
        sql.execute("DELETE FROM vectors WHERE path NOT IN (SELECT path FROM files WHERE segment AND tags = '')")
        files = sql.execute(f"SELECT id, path {WAITING}", [model.name]).fetchall()
    batch: dict[tuple[int, str], dict[int, str]] = {}
    for done, (file, path) in enumerate(files, 1):
        with database.transaction() as sql:  # another process may have got here first
            row = sql.execute(
                f"SELECT (SELECT data FROM outlines WHERE outlines.file = id) {WAITING} AND id = ?", [model.name, file]
            ).fetchone()
        if row:
            symbols = msgspec.msgpack.decode(row[0], type=Outline).symbols
            batch[file, path] = describe(path, symbols, secrets.mask(current_text(root, path)).split("\n"))
        if batch and (sum(map(len, batch.values())) >= BATCH_TEXTS or done == len(files)):
            _store(database, model, batch)
            batch = {}
            yield done, len(files)


def describe(path: str, symbols: list[Symbol], lines: list[str]) -> dict[int, str]:
    """Plain words for the file (-1) and for each of its symbols: the model was trained on sentences, not on code."""
    names = " ".join(dict.fromkeys(_spelled(" ".join(symbol.name for symbol in symbols[:60])).split()))
    module = _spelled(" ".join(module_of(path).split("/")[-2:]))
    texts = {-1: f"{module}. {_docstring(lines[:COMMENT_LINES])}. {names or _spelled(' '.join(lines)[:400])}"}
    for number, symbol in enumerate(symbols):
        if symbol.last - symbol.first + 1 >= SMALLEST_SYMBOL and len(texts) <= MOST_SYMBOLS:
            inside = lines[symbol.first : min(symbol.first + COMMENT_LINES, symbol.last)]
            above = lines[max(0, symbol.first - 1 - COMMENT_LINES) : symbol.first - 1]
            parameters = _spelled(symbol.signature.partition("(")[2].replace("self", ""))[:30]
            texts[number] = f"{_spelled(symbol.qualified)}. {_docstring(inside) or _comment(above) or parameters}"
    return texts


def _docstring(lines: list[str]) -> str:
    parts = DOCSTRING.split("\n".join(lines), maxsplit=1)
    return _first_sentence(parts[1]) if len(parts) > 1 else ""


def _comment(above: list[str]) -> str:
    comment: list[str] = []
    for line in reversed(above):
        if mark := COMMENT.match(line):
            comment.insert(0, line[mark.end() :])
        elif not line.lstrip().startswith(("@", "#[", "[")):
            break
    return _first_sentence("\n".join(comment))


def _first_sentence(text: str) -> str:
    return _spelled(SENTENCE_END.split(text.strip()[:400], maxsplit=1)[0])[:160]


def _spelled(text: str) -> str:
    return " ".join(part.lower() for word in words(text) for part in PART.findall(word))


def _store(database: Database, model: Model, batch: dict[tuple[int, str], dict[int, str]]) -> None:
    known: dict[int, Array] = {}
    with database.transaction() as sql:
        for _, path in batch:
            query = "SELECT labels, data FROM vectors WHERE path = ? AND model = ?"
            for labels, vectors in (unpack(*row) for row in sql.execute(query, [path, model.name])):
                known.update(zip(labels.digests, vectors, strict=True))
    new = {
        digest: text for texts in batch.values() for text in texts.values() if (digest := _digest(text)) not in known
    }
    if new:
        computed = model.embed(list(new.values()))
        peaks = np.abs(computed).max(axis=1, keepdims=True).clip(min=1e-9)
        known.update(zip(new, np.rint(computed / peaks * 127).astype(np.int8), strict=True))
    with database.transaction(write=True) as sql:
        for (file, path), texts in batch.items():
            labels = Labels([_digest(text) for text in texts.values()], list(texts))
            data = b"".join(known[digest].tobytes() for digest in labels.digests)
            row = (path, file, model.name, msgspec.msgpack.encode(labels), data)
            sql.execute("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?, ?)", row)
        database.advance("vectors")


def _digest(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
