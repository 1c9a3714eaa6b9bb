"""What one file defines, and where it calls a name. Neither needs the index."""

import re
from collections.abc import Iterator
from functools import cache

from msgspec import Struct
from tree_sitter import Node

from harness.records.text import clip
from harness.retrieval.code.languages import Language, language_of

SIGNATURE_LENGTH = 160
FUNCTION_VALUES = frozenset({"arrow_function", "function_expression", "generator_function", "class"})
NAME_FIELDS = ("name", "declarator", "left", "key", "property", "type")
NAME = re.compile(r"[\w$~]+[?!]?(?:(?:\.|::)[\w$~]+[?!]?)*")
GENERICS = re.compile(r"<[^<>]*>|\[[^\[\]]*\]")
TRAILING_COMMENT = re.compile(r"\s#\s.*")
LINE_BREAK_IN_BRACKETS = re.compile(r"(?<=\()\s+|,?\s+(?=\))")
NO_DEFINITIONS = frozenset({"import_from_statement", "import_statement", "decorator", "argument_list", "string"})
TYPE_BODIES = ("body", "declaration_list")
NOT_SCOPES = ("prototype", "module", "exports", "this")


class Symbol(Struct, frozen=True, gc=False):
    name: str
    qualified: str  # such as Class.method
    first: int  # lines count from 1
    last: int
    signature: str


def outline(path: str, text: str) -> list[Symbol]:
    """The file's definitions, in order. Empty for a language that is not parsed."""
    language = language_of(path)
    if language is None:
        return []
    source = text.encode(errors="replace")
    return list(_definitions(language, language.parse(source).root_node, source))


def call_lines(path: str, text: str, name: str) -> list[int]:
    """The lines that call `name`, apart from comments, strings and its own definitions."""
    language = language_of(path)
    if language is None:
        return []
    source = text.encode(errors="replace")
    word = re.escape(name.encode(errors="replace"))
    call = rb"(?<![\w$])%b(?![\w$])" % word
    if not language.bare_calls:
        call += rb"(?=!? ?(?:(?:::)?<[^()\n]{0,80}>)?\()|(?<=<)%b(?=[\s/>])|(?<=@)%b\b" % (word, word)
    places = [found.span() for found in re.finditer(call, source)]
    if not places:
        return []
    root = language.parse(source).root_node
    defined = {symbol.first for symbol in _definitions(language, root, source) if symbol.name == name}
    nodes = filter(None, (root.descendant_for_byte_range(*place) for place in places))
    lines = {
        node.start_point[0] + 1 for node in nodes if node.type.endswith(("identifier", "name", "word", "constant"))
    }
    return sorted(lines - defined)


def _definitions(language: Language, root: Node, source: bytes) -> Iterator[Symbol]:
    roles = _roles(language)
    nests = language.name in ("javascript", "typescript")  # functions hold whole modules
    waiting: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    while waiting:
        node, scope = waiting.pop()
        role = roles.get(kind := node.type)
        if role == "value" and not (role := _value_role(node, scope)) and kind == "assignment":
            continue
        if role and (names := _names(node, role)):
            scope += names
            yield _symbol(node, scope, source)
            if role != "type" and not nests:
                continue
        elif kind in NO_DEFINITIONS:
            continue
        if not scope or role == "type" or kind.endswith(TYPE_BODIES) or node.end_point[0] > node.start_point[0]:
            waiting += [(child, scope) for child in reversed(node.named_children) if child.named_child_count]


@cache
def _roles(language: Language) -> dict[str, str]:
    kinds = {"function": language.functions, "type": language.types, "value": language.values}
    return {kind: role for role, names in kinds.items() for kind in names.split()}


def _value_role(node: Node, scope: tuple[str, ...]) -> str | None:
    """A name that is given a function is a function. Other values count at the top of a file, imports aside."""
    value = node.child_by_field_name("value") or node.child_by_field_name("right")
    if value is not None and value.type in FUNCTION_VALUES:
        return "function"
    if node.type in ("declaration", "field_declaration"):  # C prototypes
        return "function" if "(" in _text(node.child_by_field_name("declarator")).partition("=")[0] else None
    if scope or node.type in ("pair", "assignment_expression"):
        return None
    depth, parent = 0, node.parent
    while parent is not None and depth < 4:
        depth, parent = depth + 1, parent.parent
    return "value" if depth < 4 and not _text(value).startswith("require(") else None


def _names(node: Node, role: str) -> tuple[str, ...]:
    """The name with the scopes written in it: `A::f`, `A.prototype.f` and `func (a *A) f` all give (A, f)."""
    if node.type.endswith("_specifier") and node.child_by_field_name("body") is None:
        return ()  # a use of a C struct
    name = next(filter(None, map(node.child_by_field_name, NAME_FIELDS)), None)
    while name is not None and name.type.endswith("declarator"):
        name = name.child_by_field_name("declarator") or next(iter(name.named_children), None)
    written = _text(name)
    if written.isidentifier():
        names = [written]
    elif role != "value" and (
        found := NAME.fullmatch(GENERICS.sub("", written[:200]).strip("'\"#&").replace("-", "_"))
    ):
        names = [part for part in re.split(r"\.|::", found[0]) if part not in NOT_SCOPES]
    else:
        return ()
    if receiver := node.child_by_field_name("receiver"):
        names[:0] = NAME.findall(GENERICS.sub("", _text(receiver)))[-1:]
    return tuple(names)


def _symbol(node: Node, names: tuple[str, ...], source: bytes) -> Symbol:
    start, (row, column), (last_row, last_column) = node.start_byte, node.start_point, node.end_point
    if source[start] in b"@[#" and (name := node.child_by_field_name("name")) and name.start_point[0] > row:
        start, row = name.start_byte - name.start_point[1], name.start_point[0]  # past its annotations
    elif column <= 24 and b"{" not in source[start - column : start]:
        start -= column  # with `export const` or `type`
    body = node.child_by_field_name("body")
    head = source[start : min((body or node).end_byte, start + 4 * SIGNATURE_LENGTH)]
    head = head[: body.start_byte - start] if body else head.partition(b"\n")[0]
    written = head.decode(errors="ignore").rstrip()
    if "\n" in written:
        written = LINE_BREAK_IN_BRACKETS.sub("", TRAILING_COMMENT.sub("", written))
    signature = clip(written, SIGNATURE_LENGTH).rstrip(" {:")
    last = last_row + (last_column > 0)
    return Symbol(names[-1], ".".join(names[-4:]), row + 1, max(last, row + 1), signature)


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""
