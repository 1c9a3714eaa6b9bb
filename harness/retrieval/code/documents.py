"""Turns a file into what the index keeps of it: symbols, imports, tags and the words of its chunks."""

import re
import time
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from harness.errors import HarnessError
from harness.retrieval.code.languages import language_of
from harness.retrieval.code.symbols import Symbol, outline
from harness.retrieval.code.tags import is_generated, path_tags
from harness.secrets import Secrets, is_secret_file
from harness.workspace.files import read_text, signature

CHUNK_LINES = 60
LARGEST_CODE = 3 << 20  # a larger file is known by its path alone
LARGEST_TEXT = 256 << 10
BINARY = re.compile(
    r"\.(png|jpe?g|gif|ico|webp|pdf|zip|[tx]?gz|xz|bz2|jar|whl|mo|pyc|so|o|a|dll|exe|woff2?|[ot]tf|eot|mp[34])$"
)
PREAMBLE = ("#", "//", "/*", "*", "@", "[")  # comments and decorators belong to the definition below them
CLOCK_TICK_SECONDS = 0.02

Span = tuple[int, int, int]  # first line, last line, and the number of the symbol that owns them, or -1


@dataclass
class Document:
    path: str
    stamp: str
    readable: bool = False  # binaries and secret files are remembered only so that they are not read again
    tags: list[str] = field(default_factory=list)
    symbols: list[Symbol] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    chunks: list[str] = field(default_factory=list)


def stamp_of(root: Path, path: str) -> str:
    """Differs after any write; empty if the file is gone."""
    return " ".join(map(str, signature(root / path) or ()))


def read_document(root: Path, path: str, secrets: Secrets) -> Document:
    document = Document(path, stamp_of(root, path))
    text = _text(root, path, document.stamp)
    if text is None:
        return document
    generated = is_generated(path, text)
    document.readable, document.tags = True, sorted(path_tags(path) | ({"generated"} if generated else set()))
    text = secrets.mask(text) if text and not generated else ""
    lines = text.split("\n")
    document.symbols = outline(path, text)
    document.imports = imports_of(path, text)
    document.spans = spans_of(lines, document.symbols)
    document.chunks = ["\n".join(lines[first - 1 : last]) for first, last, _ in document.spans]
    return document


def _text(root: Path, path: str, stamp: str) -> str | None:
    file = root / path
    if not stamp or BINARY.search(path) or is_secret_file(path) or file.is_symlink():
        return None
    size, _, changed, _ = map(int, stamp.split())
    if size > (LARGEST_CODE if language_of(path) else LARGEST_TEXT) or path_tags(path) & {"data", "generated"}:
        return ""
    if abs(time.time() - changed / 1e9) < CLOCK_TICK_SECONDS:
        time.sleep(CLOCK_TICK_SECONDS)  # a second write in the same tick could leave the stamp as it is
    try:
        return read_text(file)
    except HarnessError:
        return None


def current_text(root: Path, path: str) -> str:
    """The text of an indexed file as it is now; empty if it has become something that may not be read."""
    file = root / path
    try:
        return read_text(file) if file.resolve() == file else ""
    except (HarnessError, RuntimeError):  # a loop of links
        return ""


def imports_of(path: str, text: str) -> list[str]:
    """Imported modules as written. `from a import b` gives `a.b`, since b may be a module or a name in a."""
    language = language_of(path)
    modules = []
    for found in re.finditer(language.imports, "\n" + text) if language else ():
        module, *members = filter(None, found.groups())
        joint = "" if module.endswith((".", ":")) else "."
        names = re.findall(r"(?:^|,)[\s({]*(\w+)", members[0]) if members else []
        modules += [module + joint + name for name in names] or [module]
    return list(dict.fromkeys(modules))


def spans_of(lines: list[str], symbols: list[Symbol]) -> list[Span]:
    """Cuts a file into runs of lines, each within its innermost symbol and no longer than CHUNK_LINES."""
    owners = [-1] * len(lines)
    cuts = {0, len(lines)}
    for number, symbol in enumerate(symbols):
        start, end = symbol.first - 1, min(symbol.last, len(lines))
        while (
            start and owners[start - 1] == owners[symbol.first - 1] and lines[start - 1].lstrip().startswith(PREAMBLE)
        ):
            start -= 1
        owners[start:end] = [number] * (end - start)
        cuts.update((start, end))
    spans = [
        (at + 1, min(at + CHUNK_LINES, end), owners[at])
        for start, end in pairwise(sorted(cuts))
        if any(line.strip(" \t\r}]);,") for line in lines[start:end])
        for at in range(start, end, CHUNK_LINES)
    ]
    return spans or [(1, 1, -1)]
