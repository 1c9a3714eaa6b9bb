"""Where a name is defined, and who calls it."""

from collections import defaultdict
from collections.abc import Callable

from harness.records.text import clip
from harness.retrieval.code.languages import language_of
from harness.retrieval.code.results import SymbolPlace
from harness.retrieval.code.storage.postings import BODY, DEFINES, key
from harness.retrieval.code.storage.snapshot import IndexSnapshot
from harness.retrieval.code.symbols import SIGNATURE_LENGTH, Symbol, call_lines, outline
from harness.retrieval.text import terms

NEAR_MISS = 65  # the least likeness, of 100


def definitions(snapshot: IndexSnapshot, name: str, limit: int) -> list[SymbolPlace]:
    """`name` may be qualified. Case matters only if some definition has the case that was given."""
    wanted = "." + _dotted(name)
    places = []
    for file in _source_first(snapshot, snapshot.files_with(key(DEFINES, wanted.rpartition(".")[2].lower()))):
        module = snapshot.modules[file].replace("/", ".")
        places += [
            SymbolPlace(snapshot.paths[file], symbol.qualified, symbol.first, symbol.last, symbol.signature)
            for symbol in snapshot.outline(file).symbols
            if f".{module}.{symbol.qualified}".lower().endswith(wanted.lower())
        ]
    exact = [place for place in places if place.name.rpartition(".")[2] == wanted.rpartition(".")[2]]
    return (exact or places)[:limit]


def callers(snapshot: IndexSnapshot, name: str, limit: int, text_of: Callable[[str], str]) -> list[SymbolPlace]:
    """Calls are matched by the last part of the name, since types are not known. The files are read as they are now."""
    name = _dotted(name).rpartition(".")[2]
    files = _may_hold(snapshot, name)
    places: list[SymbolPlace] = []
    for path in (snapshot.paths[file] for file in _source_first(snapshot, files)):
        if name and language_of(path):
            places += _callers_in(path, text_of(path), name)
        if len(places) >= limit:
            break
    return places[:limit]


def _may_hold(snapshot: IndexSnapshot, name: str) -> list[int]:
    found = terms(name)
    if not found:  # a name such as `each` is a stop word
        return list(range(len(snapshot.paths)))
    return snapshot.files_with(key(BODY, found[-1]))


def _callers_in(path: str, text: str, name: str) -> list[SymbolPlace]:
    if name not in text:  # spares the parse
        return []
    calls = call_lines(path, text, name)
    if not calls:
        return []
    symbols, lines = outline(path, text), text.split("\n")
    held = defaultdict(list)
    for line in calls:
        bare = Symbol("", "", line, line, clip(lines[line - 1], SIGNATURE_LENGTH))
        innermost = next((symbol for symbol in reversed(symbols) if symbol.first <= line <= symbol.last), bare)
        held[innermost].append(line)
    return [SymbolPlace(path, s.qualified, s.first, s.last, s.signature, numbers) for s, numbers in held.items()]


def similar_names(names: list[str], typed: str, limit: int) -> list[str]:
    """Names that start with what was typed, then those that hold it, then near misses."""
    from rapidfuzz import fuzz, process

    typed = typed.lower()
    found = [name for name in names if typed in name.lower()]
    found.sort(key=lambda name: (not name.lower().startswith(typed), len(name)))
    if len(found) < limit:
        near = process.extract(
            typed, names, scorer=fuzz.ratio, processor=str.lower, limit=limit, score_cutoff=NEAR_MISS
        )
        found += [name for name, _, _ in near]
    return list(dict.fromkeys(found))[:limit]


def _dotted(name: str) -> str:
    return name.strip().strip("`").removesuffix("()").replace("::", ".").replace("#", ".")


def _source_first(snapshot: IndexSnapshot, files: list[int]) -> list[int]:
    return sorted(files, key=lambda file: (bool(snapshot.tags[file]), snapshot.paths[file]))
