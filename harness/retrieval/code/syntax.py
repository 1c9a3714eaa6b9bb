"""The syntax errors that a change brings in. Grammars trail their languages, so old errors do not count."""

from collections import Counter

from rapidfuzz.distance import Postfix, Prefix
from tree_sitter import Tree

from harness.records.text import clip
from harness.retrieval.code.languages import Language, language_of

MOST_ERRORS = 20
KEPT_TREES = 4

_latest: dict[str, tuple[bytes, Tree]] = {}  # by path; edits come in runs, and a tree can be brought up to date


def new_errors(path: str, old: str, new: str) -> list[tuple[int, str]]:
    """Each as (line, message)."""
    language, source = language_of(path), new.encode(errors="replace")
    if language is None or not _parsed(language, path, source).root_node.has_error:
        return []
    known = Counter(message for _, message in _errors(language, old.encode(errors="replace")))
    found = []
    for line, message in _errors(language, source):
        known[message] -= 1
        if known[message] < 0:
            found.append((line, message))
    return found


def _parsed(language: Language, path: str, source: bytes) -> Tree:
    before, tree = _latest.pop(path, (b"", None))
    if tree:
        start = Prefix.similarity(before, source)
        tail = Postfix.similarity(before[start:], source[start:])
        old_end, new_end = len(before) - tail, len(source) - tail
        tree.edit(start, old_end, new_end, _point(before, start), _point(before, old_end), _point(source, new_end))
    _latest[path] = source, (tree := language.parse(source, tree))
    for oldest in list(_latest)[:-KEPT_TREES]:
        _latest.pop(oldest, None)
    return tree


def _point(source: bytes, offset: int) -> tuple[int, int]:
    return source.count(b"\n", 0, offset), offset - source.rfind(b"\n", 0, offset) - 1


def _errors(language: Language, source: bytes) -> list[tuple[int, str]]:
    """From a fresh parse: how a parser recovers depends on what it reuses."""
    errors: list[tuple[int, str]] = []
    waiting = [language.parse(source).root_node]
    while waiting and len(errors) < MOST_ERRORS:
        node = waiting.pop()
        if node.is_missing:
            errors.append((node.start_point[0] + 1, f"missing {node.type}"))
        elif node.is_error:
            text = source[node.start_byte : node.end_byte].decode(errors="replace")
            errors.append((node.start_point[0] + 1, f"cannot parse `{clip(text, 60)}`"))
        else:
            waiting.extend(child for child in reversed(node.children) if child.has_error)
    return errors
