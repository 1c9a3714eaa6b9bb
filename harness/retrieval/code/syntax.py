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
    if language is None:
        return []
    earlier = _latest.pop(path, None)
    tree = _updated(language, source, *earlier) if earlier else language.parse(source)
    _keep(path, source, tree)
    if not tree.root_node.has_error:
        return []
    if earlier:
        tree = language.parse(source)  # how a parser recovers depends on what it reuses
    known = Counter(message for _, message in _errors(language.parse(old.encode(errors="replace"))))
    found = []
    for line, message in _errors(tree):
        known[message] -= 1
        if known[message] < 0:
            found.append((line, message))
    return found


def _updated(language: Language, source: bytes, before: bytes, tree: Tree) -> Tree:
    start = Prefix.similarity(before, source)
    tail = Postfix.similarity(before[start:], source[start:])
    old_end, new_end = len(before) - tail, len(source) - tail
    tree.edit(start, old_end, new_end, _point(before, start), _point(before, old_end), _point(source, new_end))
    return language.parse(source, tree)


def _keep(path: str, source: bytes, tree: Tree) -> None:
    _latest[path] = source, tree.copy()  # the next edit changes it, perhaps in another thread
    for oldest in list(_latest)[:-KEPT_TREES]:
        _latest.pop(oldest, None)


def _point(source: bytes, offset: int) -> tuple[int, int]:
    return source.count(b"\n", 0, offset), offset - source.rfind(b"\n", 0, offset) - 1


def _errors(tree: Tree) -> list[tuple[int, str]]:
    errors: list[tuple[int, str]] = []
    waiting = [tree.root_node]
    while waiting and len(errors) < MOST_ERRORS:
        node = waiting.pop()
        if node.is_missing:
            errors.append((node.start_point[0] + 1, f"missing {node.type}"))
        elif node.is_error:
            text = (node.text or b"").decode(errors="replace")
            errors.append((node.start_point[0] + 1, f"cannot parse `{clip(text, 60)}`"))
        else:
            waiting.extend(child for child in reversed(node.children) if child.has_error)
    return errors
