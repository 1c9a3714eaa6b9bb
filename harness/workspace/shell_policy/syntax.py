"""Parses a command, and finds where the parser's reading of it may not be the shell's."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from harness.workspace.shell_policy.verdict import TooComplex

if TYPE_CHECKING:
    from tree_sitter import Language, Node

ALWAYS_QUICK_BYTES = 2000
MAX_PARSE_SECONDS = 0.3
MAX_PIPES = 2000
CHUNK_BYTES = 1024

BETWEEN_STATEMENTS = re.compile(rb"(?:[ \t\n]|\\\n)*+")
BETWEEN_WORDS = re.compile(rb"(?:\\\n)*+[ \t](?:[ \t]|\\\n)*+")
# No spaces or operators outside quotes, and nothing left that could expand to a command.
SAFE_EXPANSION = r"\$\{\#?\w++(?:(?::?[-+]|%%?|\#\#?)[\w ./*,:-]*+)?\}|\$\(\([\d\s+*/%-]*+\)\)|\$(?![{(\[\\])"
SOUND_WORD = re.compile(
    rf"""(?:[^\s'"\\$`<>();&|]|\\.|'[^']*+'|\$'(?:[^'\\]|\\[^'])*+'|"(?:[^"\\$`]|\\.|{SAFE_EXPANSION})*+"
    |(?!\$'){SAFE_EXPANSION})*+""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
SOUND_HEREDOC = re.compile(rf"(?:[^\\$`]|\\[^\n]|{SAFE_EXPANSION})*+", re.ASCII)
HEREDOC_DELIMITER = re.compile(rb"""(?P<unquoted>[\w.-]+)|'([\w .-]+)'|"([\w .-]+)"|\\(\w+)""")
SUBSTITUTIONS = ("command_substitution", "process_substitution")


@cache
def _language() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def parse(source: bytes) -> "Node":
    from tree_sitter import Parser

    # Recovering from an error can cost the parser quadratic time, and after a long pipeline quadratic memory too.
    if source.count(b"|") > MAX_PIPES:
        raise TooComplex(f"holds more than {MAX_PIPES:,} pipe signs")
    if len(source) > ALWAYS_QUICK_BYTES:
        deadline, trial = time.thread_time() + MAX_PARSE_SECONDS, None
        with suppress(ValueError):
            trial = Parser(_language()).parse(
                lambda offset, _: source[offset : offset + CHUNK_BYTES],
                progress_callback=lambda *_: time.thread_time() > deadline,
            )
        if trial is None:
            raise TooComplex("takes too long to parse")
    return Parser(_language()).parse(source).root_node


def text_of(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def substitutions_in(node: "Node") -> list["Node"]:
    """The outermost ones, in order."""
    found, waiting = [], [node]
    while waiting:
        each = waiting.pop()
        if each.type in SUBSTITUTIONS:
            found.append(each)
        else:
            waiting += reversed(each.children)
    return found


def without(node: "Node", substitutions: Sequence["Node"], source: bytes) -> str:
    """The node's text, with a variable in the place of each substitution, and /dev/stdin for `<(…)`."""
    pieces, position = [], node.start_byte
    for each in substitutions:
        text = source[each.start_byte : each.end_byte]
        if each.type == "process_substitution":
            stand_in = b"/dev/stdin"
        elif text == b"$(pwd)":
            stand_in = b"${PWD}"
        else:
            stand_in = b"${_}"
        pieces += [source[position : each.start_byte], b" " * (len(text) - len(text.lstrip())), stand_in]
        position = each.end_byte
    return b"".join([*pieces, source[position : node.end_byte]]).decode(errors="replace")


def are_separate_words(nodes: Sequence["Node"], source: bytes) -> bool:
    return all(_are_separate(left, right, source) for left, right in pairwise(nodes))


def _are_separate(left: "Node", right: "Node", source: bytes) -> bool:
    if BETWEEN_WORDS.fullmatch(source, left.end_byte, right.start_byte):
        return True
    if right.type == "heredoc_redirect" and source[left.end_byte : right.start_byte] == b" - ":
        return True  # the parser drops a lone `-` before a here-document
    # A redirection's sign needs no blank before it.
    touching = left.end_byte == right.start_byte
    return touching and right.type.endswith("redirect") and source.startswith((b"<", b">", b"&"), right.start_byte)


def covers_its_text(node: "Node", source: bytes, start: int, end: int) -> bool:
    """Whether only blanks lie between the node's children, and its comments start where the shell's would."""
    for child in node.children:
        if not BETWEEN_STATEMENTS.fullmatch(source, start, child.start_byte):
            return False
        before = source[max(0, child.start_byte - 2) : child.start_byte]
        if child.type == "comment" and (before[-1:] not in b" \t\n;" or before[:1] == b"\\"):
            return False
        start = child.end_byte
    return bool(BETWEEN_STATEMENTS.fullmatch(source, start, end))


def heredoc_body(node: "Node", source: bytes) -> tuple[str, bool] | None:
    """The body as the shell reads it, and whether it is expanded. None if the parser has it end elsewhere."""
    parts = {child.type: child for child in node.children}
    if "heredoc_start" not in parts or "heredoc_end" not in parts:
        return None
    start = parts["heredoc_start"]
    delimiter = HEREDOC_DELIMITER.fullmatch(start.text or b"")
    if not delimiter:
        return None
    line_end = source.find(b"\n", start.end_byte)
    tabs = rb"\t*" if "<<-" in parts else b""
    closing_line = re.compile(b"\n" + tabs + re.escape(delimiter[delimiter.lastindex or 0]) + rb"(?=\n|\Z)")
    end = closing_line.search(source, line_end)
    on_first_line = [child for child in node.children if child.type not in ("heredoc_body", "heredoc_end")]
    if not end or end.end() != node.end_byte or on_first_line[-1].end_byte > line_end:
        return None
    if source[on_first_line[-1].end_byte : line_end].strip(b" \t") or not source[start.end_byte :][:1].isspace():
        return None
    return source[line_end + 1 : end.start() + 1].decode(errors="replace"), bool(delimiter["unquoted"])
