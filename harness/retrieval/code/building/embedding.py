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
WHOLE_FILE = -1  # in place of a symbol's number
NAMED_SYMBOLS = 60  # in a file's description
OPENING_LENGTH = 400  # characters of a file or a comment that are looked at
SENTENCE_LENGTH = 160
PARAMETERS_LENGTH = 30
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
    """Plain words for the file and for each of its symbols: the model was trained on sentences, not on code."""
    texts = {WHOLE_FILE: _describe_file(path, symbols, lines)}
    for number, symbol in enumerate(symbols):
        if symbol.last - symbol.first + 1 >= SMALLEST_SYMBOL and len(texts) <= MOST_SYMBOLS:
            texts[number] = _describe_symbol(symbol, lines)
    return texts


def _describe_file(path: str, symbols: list[Symbol], lines: list[str]) -> str:
    module = _spelled(" ".join(module_of(path).split("/")[-2:]))
    names = _spelled(" ".join(symbol.name for symbol in symbols[:NAMED_SYMBOLS]))
    contents = " ".join(dict.fromkeys(names.split())) or _spelled(" ".join(lines)[:OPENING_LENGTH])
    return f"{module}. {_docstring(lines[:COMMENT_LINES])}. {contents}"


def _describe_symbol(symbol: Symbol, lines: list[str]) -> str:
    inside = lines[symbol.first : min(symbol.first + COMMENT_LINES, symbol.last)]
    above = lines[max(0, symbol.first - 1 - COMMENT_LINES) : symbol.first - 1]
    parameters = _spelled(symbol.signature.partition("(")[2].replace("self", ""))[:PARAMETERS_LENGTH]
    return f"{_spelled(symbol.qualified)}. {_docstring(inside) or _comment(above) or parameters}"


def _docstring(lines: list[str]) -> str:
    parts = DOCSTRING.split("\n".join(lines), maxsplit=1)
    if len(parts) == 1:
        return ""
    return _first_sentence(parts[1])


def _comment(above: list[str]) -> str:
    comment: list[str] = []
    for line in reversed(above):
        mark = COMMENT.match(line)
        if mark:
            comment.insert(0, line[mark.end() :])
        elif not line.lstrip().startswith(("@", "#[", "[")):
            break
    return _first_sentence("\n".join(comment))


def _first_sentence(text: str) -> str:
    sentence = SENTENCE_END.split(text.strip()[:OPENING_LENGTH], maxsplit=1)[0]
    return _spelled(sentence)[:SENTENCE_LENGTH]


def _spelled(text: str) -> str:
    return " ".join(part.lower() for word in words(text) for part in PART.findall(word))


def _store(database: Database, model: Model, batch: dict[tuple[int, str], dict[int, str]]) -> None:
    known: dict[int, Array] = {}
    with database.transaction() as sql:
        for _, path in batch:
            query = "SELECT labels, data FROM vectors WHERE path = ? AND model = ?"
            for labels, vectors in (unpack(*row) for row in sql.execute(query, [path, model.name])):
                known.update(zip(labels.digests, vectors, strict=True))
    wanted = {_digest(text): text for texts in batch.values() for text in texts.values()}
    new = {digest: text for digest, text in wanted.items() if digest not in known}
    if new:
        known.update(zip(new, _quantized(model.embed(list(new.values()))), strict=True))
    with database.transaction(write=True) as sql:
        for (file, path), texts in batch.items():
            labels = Labels([_digest(text) for text in texts.values()], list(texts))
            data = b"".join(known[digest].tobytes() for digest in labels.digests)
            row = (path, file, model.name, msgspec.msgpack.encode(labels), data)
            sql.execute("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?, ?)", row)
        database.advance("vectors")


def _quantized(vectors: Array) -> Array:
    """A byte for each number, with each vector scaled to use the whole range."""
    peaks = np.abs(vectors).max(axis=1, keepdims=True).clip(min=1e-9)
    quantized: Array = np.rint(vectors / peaks * np.iinfo(np.int8).max).astype(np.int8)
    return quantized


def _digest(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
