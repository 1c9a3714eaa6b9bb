"""Judges redirections and here-documents."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from harness.records.text import clip
from harness.workspace.shell_policy import syntax
from harness.workspace.shell_policy.places import HARMLESS_DEVICES
from harness.workspace.shell_policy.syntax import text_of
from harness.workspace.shell_policy.verdict import QUOTED_CHARS
from harness.workspace.shell_policy.walker import Folders, Walker
from harness.workspace.shell_policy.words import UNKNOWN
from harness.workspace.shell_policy.writers import Writes

if TYPE_CHECKING:
    from tree_sitter import Node


def judge_redirects(walker: Walker, nodes: Sequence["Node"], folders: Folders) -> tuple[list[str], str | None]:
    """Returns the command's arguments that the parser put inside the redirections, and a here-document's text."""
    arguments: list[str] = []
    stdin = None
    for node in nodes:
        if node.type == "heredoc_redirect":
            more, stdin = _heredoc(walker, node, folders)
            arguments += more
            continue
        operator = next((child for child in node.children if not child.is_named), node)
        words = [child for child in node.named_children if child.start_byte >= operator.end_byte]
        first = words[0].start_byte if words else node.end_byte
        walker.require(syntax.are_separate_words(words, walker.source), node)
        walker.require(not walker.source[operator.end_byte : first].strip(b" \t"), node)
        sources = [walker.word(word, folders) for word in words]
        if operator.type in (">&-", "<&-"):
            arguments += sources
            continue
        arguments += sources[1:]
        for folder in folders:
            for target in walker.expanded(sources[:1], folder):
                if operator.type == "<<<":
                    stdin = target
                _redirect(walker, text_of(node), operator.type, target, folder)
    return arguments, stdin


def _redirect(walker: Walker, text: str, operator: str, target: str, folder: str) -> None:
    names_no_file = operator == "<<<" or (operator in (">&", "<&") and target in ("0", "1", "2", "-"))
    if ">" in operator and not names_no_file and target not in HARMLESS_DEVICES:
        walker.findings.add_writes(text, folder, Writes([target]))
    if names_no_file:
        walker.findings.touches_secrets |= UNKNOWN in target
    elif UNKNOWN in target:
        walker.findings.ask(text, "names a file that is only known when it runs")
    elif objection := walker.findings.path_objection(target, folder, writes=operator != "<"):
        walker.findings.ask(text, objection.reason)
    elif operator != "<" and target not in ("/dev/null", "/dev/stdout", "/dev/stderr"):
        walker.findings.ask(text, f"writes to {clip(target, QUOTED_CHARS)}")


def _heredoc(walker: Walker, node: "Node", folders: Folders) -> tuple[list[str], str | None]:
    body, expands = syntax.heredoc_body(node, walker.source) or (None, True)
    walker.require(body is not None and (not expands or bool(syntax.SOUND_HEREDOC.fullmatch(body))), node)
    walker.findings.touches_secrets |= expands and "$" in (body or "")
    arguments = []
    for index, child in enumerate(node.children):  # the parser puts the rest of the line in here
        if node.field_name_for_child(index) == "argument":
            arguments.append(walker.word(child, folders))
        elif child.type.endswith("_redirect"):
            arguments += judge_redirects(walker, [child], folders)[0]
        elif child.type == "heredoc_body":
            walker.search(child, folders)
        elif child.is_named and child.type not in ("heredoc_start", "heredoc_end", "file_descriptor"):
            walker.require(walker.statement(child, folders).either == folders, node)
    return arguments, body
