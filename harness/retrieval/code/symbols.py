"""What one file defines, and where it calls a name. Neither needs the index."""

import re
from collections.abc import Iterator
from functools import cache

from msgspec import Struct
from tree_sitter import Node

from harness.records.text import clip
from harness.retrieval.code.languages import Language, language_of

SIGNATURE_LENGTH = 160
SIGNATURE_BYTES = 4 * SIGNATURE_LENGTH  # the most that it can take in UTF-8
TOP_LEVEL_DEPTH = 4  # a value with this many nodes above it is not at the top of its file
LONGEST_NAME = 200
LONGEST_PREFIX = 24  # bytes before a definition on its line, such as `export const`
QUALIFIED_PARTS = 4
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
        kind = node.type
        role = roles.get(kind)
        if role == "value":
            role = _value_role(node, scope)
            if not role and kind == "assignment":
                continue
        names = _names(node, role) if role else ()
        if names:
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
        declared = _text(node.child_by_field_name("declarator")).partition("=")[0]
        return "function" if "(" in declared else None
    if scope or node.type in ("pair", "assignment_expression"):
        return None
    if _is_top_level(node) and not _text(value).startswith("require("):
        return "value"
    return None


def _is_top_level(node: Node) -> bool:
    for _ in range(TOP_LEVEL_DEPTH):
        parent = node.parent
        if parent is None:
            return True
        node = parent
    return False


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
    elif role == "value":
        return ()
    else:
        found = NAME.fullmatch(GENERICS.sub("", written[:LONGEST_NAME]).strip("'\"#&").replace("-", "_"))
        if not found:
            return ()
        names = [part for part in re.split(r"\.|::", found[0]) if part not in NOT_SCOPES]
    receiver = node.child_by_field_name("receiver")
    if receiver:
        names[:0] = NAME.findall(GENERICS.sub("", _text(receiver)))[-1:]
    return tuple(names)


def _symbol(node: Node, names: tuple[str, ...], source: bytes) -> Symbol:
    start, row = _signature_start(node, source)
    last_row, last_column = node.end_point
    last = last_row + 1 if last_column else last_row  # a node may end at the very start of the next line
    qualified = ".".join(names[-QUALIFIED_PARTS:])
    return Symbol(names[-1], qualified, row + 1, max(last, row + 1), _signature(node, source, start))


def _signature_start(node: Node, source: bytes) -> tuple[int, int]:
    """Its byte and its row: after any annotations, and before words such as `export const` or `type`."""
    start = node.start_byte
    row, column = node.start_point
    if source[start] in b"@[#":
        name = node.child_by_field_name("name")
        if name and name.start_point[0] > row:
            name_row, name_column = name.start_point
            return name.start_byte - name_column, name_row
    if column <= LONGEST_PREFIX and b"{" not in source[start - column : start]:
        return start - column, row
    return start, row


def _signature(node: Node, source: bytes, start: int) -> str:
    """All that comes before the body, or else the first line, as one line."""
    body = node.child_by_field_name("body")
    head = source[start : min((body or node).end_byte, start + SIGNATURE_BYTES)]
    head = head[: body.start_byte - start] if body else head.partition(b"\n")[0]
    written = head.decode(errors="ignore").rstrip()
    if "\n" in written:
        written = LINE_BREAK_IN_BRACKETS.sub("", TRAILING_COMMENT.sub("", written))
    return clip(written, SIGNATURE_LENGTH).rstrip(" {:")


def _text(node: Node | None) -> str:
    if node is None:
        return ""
    return (node.text or b"").decode(errors="replace")
