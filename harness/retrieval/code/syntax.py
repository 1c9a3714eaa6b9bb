"""The syntax errors that a change brings in. Grammars trail their languages, so old errors do not count."""

from collections import Counter

from tree_sitter import Tree

from harness.records.text import clip
from harness.retrieval.code.languages import language_of

MOST_ERRORS = 20
QUOTE_LENGTH = 60


def new_errors(path: str, old: str, new: str) -> list[tuple[int, str]]:
    """Each as (line, message)."""
    language = language_of(path)
    if language is None:
        return []
    tree = language.parse(new.encode(errors="replace"))
    if not tree.root_node.has_error:
        return []
    known = Counter(message for _, message in _errors(language.parse(old.encode(errors="replace"))))
    found = []
    for line, message in _errors(tree):
        known[message] -= 1
        if known[message] < 0:
            found.append((line, message))
    return found


def _errors(tree: Tree) -> list[tuple[int, str]]:
    errors: list[tuple[int, str]] = []
    waiting = [tree.root_node]
    while waiting and len(errors) < MOST_ERRORS:
        node = waiting.pop()
        if node.is_missing:
            errors.append((node.start_point[0] + 1, f"missing {node.type}"))
        elif node.is_error:
            text = (node.text or b"").decode(errors="replace")
            errors.append((node.start_point[0] + 1, f"cannot parse `{clip(text, QUOTE_LENGTH)}`"))
        else:
            waiting.extend(child for child in reversed(node.children) if child.has_error)
    return errors
