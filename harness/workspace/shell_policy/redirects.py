"""Judges redirections and here-documents."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from harness.records.text import clip
from harness.workspace.shell_policy import syntax
from harness.workspace.shell_policy.scope import Folders, Scope
from harness.workspace.shell_policy.syntax import text_of
from harness.workspace.shell_policy.words import UNKNOWN

if TYPE_CHECKING:
    from tree_sitter import Node


def judge_redirects(scope: Scope, nodes: Sequence["Node"], folders: Folders) -> tuple[list[str], str | None]:
    """Judges them. Returns the arguments that the parser took for theirs, and a here-document's text."""
    arguments: list[str] = []
    stdin = None
    for node in nodes:
        if node.type == "heredoc_redirect":
            more, stdin = _heredoc(scope, node, folders)
            arguments += more
            continue
        operator = next((child for child in node.children if not child.is_named), node)
        words = [child for child in node.named_children if child.start_byte >= operator.end_byte]
        first = words[0].start_byte if words else node.end_byte
        scope.require(syntax.are_separate_words(words, scope.source), node)
        scope.require(not scope.source[operator.end_byte : first].strip(b" \t"), node)
        sources = [scope.word(word, folders) for word in words]
        if operator.type in (">&-", "<&-"):
            arguments += sources
            continue
        arguments += sources[1:]
        for folder in folders:
            for target in scope.expanded(sources[:1], folder):
                stdin = target if operator.type == "<<<" else stdin
                _redirect(scope, text_of(node), operator.type, target, folder)
    return arguments, stdin


def _redirect(scope: Scope, text: str, operator: str, target: str, folder: str) -> None:
    if operator == "<<<" or (operator in (">&", "<&") and target in ("0", "1", "2", "-")):
        scope.findings.touches_secrets |= UNKNOWN in target
    elif UNKNOWN in target:
        scope.findings.ask(text, "names a file that is only known when it runs")
    elif objection := scope.findings.path_objection(target, folder, writes=operator != "<"):
        scope.findings.ask(text, objection.reason)
    elif operator != "<" and target not in ("/dev/null", "/dev/stdout", "/dev/stderr"):
        scope.findings.ask(text, f"writes to {clip(target, 200)}")


def _heredoc(scope: Scope, node: "Node", folders: Folders) -> tuple[list[str], str | None]:
    body, expands = syntax.heredoc_body(node, scope.source) or (None, True)
    scope.require(body is not None and (not expands or bool(syntax.SOUND_HEREDOC.fullmatch(body))), node)
    scope.findings.touches_secrets |= expands and "$" in (body or "")
    arguments = []
    for index, child in enumerate(node.children):  # the parser puts the rest of the line in here
        if node.field_name_for_child(index) == "argument":
            arguments.append(scope.word(child, folders))
        elif child.type.endswith("_redirect"):
            arguments += judge_redirects(scope, [child], folders)[0]
        elif child.type == "heredoc_body":
            scope.search(child, folders)
        elif child.is_named and child.type not in ("heredoc_start", "heredoc_end", "file_descriptor"):
            scope.require(scope.statement(child, folders).either == folders, node)
    return arguments, body
