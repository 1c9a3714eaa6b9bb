"""Follows a command's syntax tree as the shell would, keeping track of the working folder."""

import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from harness.records.text import clip, well_formed
from harness.workspace.shell_policy import syntax
from harness.workspace.shell_policy.calls import Call, Findings
from harness.workspace.shell_policy.places import within
from harness.workspace.shell_policy.redirects import judge_redirects
from harness.workspace.shell_policy.scope import SEQUENCES, UNCLEAR, After, Folders, Scope
from harness.workspace.shell_policy.syntax import text_of
from harness.workspace.shell_policy.verdict import TooComplex, Verdict
from harness.workspace.shell_policy.words import UNKNOWN
from harness.workspace.shell_policy.wrappers import HARMLESS_ASSIGNMENT, WRAPPERS, listed_folders

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_COMMAND_BYTES = 128 << 10  # Linux passes no longer argument to a shell
MAX_DEPTH = 64
MAX_LOOP_VALUES = 100
MAX_FOLDERS = 8

BRANCHING = {"pipeline", "negated_command", "if_statement", "elif_clause", "else_clause", "while_statement"}
MOVING = ("cd", "pushd", "popd", "eval")  # when written in a way that is not followed
LOCAL_NAME = re.compile(r"(?!.*(?:proxy|config))[a-z][a-z0-9_]*")  # programs take their settings from upper case
HARMLESS_TEST = re.compile(r"-[a-z]|-[LS]|-nt|-ot|[!=]=?|&&|\|\||\[\[?|\]\]?")


def judge(command: str, root: Path, allowed: Sequence[str]) -> Verdict:
    findings = Findings(os.path.realpath(root), allowed)
    try:
        _Walk(findings).script(command, frozenset([findings.root]))
    except TooComplex as error:
        findings.ask(clip(command, 200), str(error))
        findings.warn(clip(command, 200), f"{error}, so it may be destructive")
    return findings.finish()


class _Walk(Scope):
    def script(self, text: str, folders: Folders) -> None:
        outer, self.source = self.source, well_formed(text).encode()
        if len(self.source) > MAX_COMMAND_BYTES or "\0" in text:
            raise TooComplex("holds a NUL" if "\0" in text else f"is longer than {MAX_COMMAND_BYTES >> 10} KB")
        self.listing = None
        tree = syntax.parse(self.source)
        if tree.has_error or not syntax.covers_its_text(tree, self.source, 0, len(self.source)):
            self.findings.ask(clip(text, 200), UNCLEAR)
        self.statement(tree, folders)
        self.source, self.listing = outer, None

    def statement(self, node: "Node", folders: Folders, redirects: Sequence["Node"] = ()) -> After:
        self.spend(1)
        self.depth += 1
        if self.depth > MAX_DEPTH or len(folders) > MAX_FOLDERS:
            raise TooComplex(
                f"nests deeper than {MAX_DEPTH} levels" if self.depth > MAX_DEPTH else "has too many `cd`s"
            )
        after = self._statement(node, folders, redirects)
        self.depth -= 1
        return after

    def _statement(self, node: "Node", folders: Folders, redirects: Sequence["Node"]) -> After:
        kind, children = node.type, node.named_children
        if kind == "command":
            return self._command(node, folders, redirects)
        if kind == "redirected_statement" and (body := node.child_by_field_name("body")):
            self.require(syntax.are_separate_words(node.children, self.source), node)
            return self.statement(body, folders, [*children[1:], *redirects])
        if kind == "list":
            return self._list(node, folders, redirects)
        passes_on = kind in ("pipeline", "negated_command")  # the parser gives them their last command's redirects
        if not passes_on:
            self.require(not judge_redirects(self, redirects, folders)[0], node)
        if kind in SEQUENCES or kind in BRANCHING or kind == "ERROR":
            return self._group(node, folders, redirects if passes_on else ())
        if kind == "for_statement":
            return self._for(node, folders)
        if kind == "test_command":
            self._test(node, folders)
        elif kind in ("variable_assignment", "variable_assignments", "declaration_command"):
            self._assignments(node, folders)
        elif kind == "redirected_statement":
            self.require(not judge_redirects(self, children, folders)[0], node)
        elif kind != "comment":
            self.findings.ask(clip(text_of(node), 200), UNCLEAR)
            self.search(node, folders)
        return After(folders, folders)

    def _group(self, node: "Node", folders: Folders, redirects: Sequence["Node"]) -> After:
        self.require(syntax.covers_its_text(node, self.source, node.start_byte, node.end_byte), node)
        self.require(not text_of(node).startswith("((") and not _is_odd_backquote(node), node)
        start, children, variables = folders, node.children, dict(self.variables)
        for index, child in enumerate(children):
            if child.is_named:
                after = self.statement(child, folders, redirects if index == len(children) - 1 else ()).either
                in_background = index + 1 < len(children) and children[index + 1].type == "&"
                folders = after | folders if node.type in BRANCHING or in_background else after
        self.require(node.type != "while_statement" or (folders == start and variables == self.variables), node)
        return After(start, start) if node.type in ("subshell", *syntax.SUBSTITUTIONS) else After(folders, folders)

    def _list(self, node: "Node", folders: Folders, redirects: Sequence["Node"]) -> After:
        links = []  # a long chain leans left, and is not nesting
        while node.type == "list":
            self.require(syntax.covers_its_text(node, self.source, node.start_byte, node.end_byte), node)
            links.append((any(child.type == "&&" for child in node.children), node.children[-1]))
            node = node.children[0]
        after = self.statement(node, folders)
        while links:
            needs_success, right = links.pop()
            start = (after.success if needs_success else after.failure) or after.either
            then = self.statement(right, start, () if links else redirects)
            if needs_success:
                after = After(then.success, then.failure | after.failure)
            else:
                after = After(then.success | after.success, then.failure)
        return after

    def _for(self, node: "Node", folders: Folders) -> After:
        variable, body = node.child_by_field_name("variable"), node.child_by_field_name("body")
        name, words = text_of(variable) if variable else "", node.children_by_field_name("value")
        self.require(bool(LOCAL_NAME.fullmatch(name)) and syntax.are_separate_words(words, self.source), node)
        sources = [self.word(word, folders) for word in words]
        values = {value for folder in folders for value in self.expanded(sources, folder)}
        start, variables = folders, {key: value for key, value in self.variables.items() if key != name}
        for value in sorted(values) if 0 < len(values) <= MAX_LOOP_VALUES else [UNKNOWN]:
            self.variables[name] = value
            folders = self.statement(body, start).either | folders if body else folders
        self.variables.pop(name, None)
        self.require(folders == start and variables == self.variables, node)
        return After(folders, folders)

    def _test(self, node: "Node", folders: Folders) -> None:
        sources, waiting = ["test"], node.children[::-1]
        while waiting:
            if (each := waiting.pop()).type.endswith("_expression") and each.type != "brace_expression":
                waiting += each.children[::-1]
            elif each.is_named and each.type != "test_operator":
                sources.append(self.word(each, folders))
            else:  # `[[ a -eq b ]]` evaluates its words, and in `[ a > b ]` the sign redirects
                sign, single = text_of(each), node.children[0].type == "["
                numeric = single and sign in ("-eq", "-ne", "-lt", "-le", "-gt", "-ge")
                self.require(numeric or bool(HARMLESS_TEST.fullmatch(sign) and not (single and sign in "&& ||")), node)
                sources.append(sign.strip("[]&|"))
        self.require("\n" not in text_of(node), node)
        self._call(text_of(node), sources, folders)

    def _assignments(self, node: "Node", folders: Folders) -> None:
        declares = node.type == "declaration_command"
        self.require(not declares or (node.children[0].type == "export" and len(node.children) > 1), node)
        for each in [node] if node.type == "variable_assignment" else node.named_children:
            source = self.word(each, folders)
            name, equals, _ = source.partition("=")
            self.variables.pop(name.rstrip("+"), None)
            if not HARMLESS_ASSIGNMENT.fullmatch(source) and (declares or not equals or not LOCAL_NAME.fullmatch(name)):
                self.findings.ask(text_of(node), f"sets {clip(name, 80)}, which can change what later commands do")

    def _command(self, node: "Node", folders: Folders, redirects: Sequence["Node"]) -> After:
        self.require(syntax.are_separate_words(node.children, self.source), node)
        own = [child for child in node.children if child.type.endswith("_redirect")]
        sources = [self.word(child, folders) for child in node.children if not child.type.endswith("_redirect")]
        more, script_input = judge_redirects(self, [*own, *redirects], folders)
        sources += more
        text = text_of(node)
        if sources[:1] == ["cd"]:
            return self._cd(text, sources[1:], folders)
        if sources[:1] == ["read"] and all(word == "-r" or LOCAL_NAME.fullmatch(word) for word in sources[1:]):
            self.variables = {name: value for name, value in self.variables.items() if name not in sources}
            return After(folders, folders)
        piped = self.listing and self.source[self.listing[0] : node.start_byte].strip() == b"|"
        listed = self.listing[1] if self.listing and piped and not own and not _reads_input(redirects) else None
        words = self._call(text, sources, folders, script_input, listed)
        if (searched := listed_folders(words)) is not None:
            self.listing = max(each.end_byte for each in [node, *redirects]), searched
        moves = next((word for word in words if word not in WRAPPERS and not word.startswith("-")), "") in MOVING
        return After(folders | {"/"}, folders) if moves else After(folders, folders)

    def _call(
        self, text: str, sources: list[str], folders: Folders, stdin: str | None = None, listed: list[str] | None = None
    ) -> list[str]:
        words: list[str] = []
        for folder in sorted(folders):
            words = self.expanded(sources, folder)
            self.findings.judge_call(Call(text, words, folder, partial(self._inner, folders), stdin, listed))
            if not self.findings.verdict.asks and not within(os.path.realpath(folder), self.findings.root):
                self.findings.ask(text, "may run outside the project")
        return words

    def _inner(self, folders: Folders, script: str) -> None:
        outer, self.variables = self.variables, {"HOME": self.variables.get("HOME", UNKNOWN)}
        self.spend(len(script) // 16)
        self.script(script, folders)
        self.variables = outer

    def _cd(self, text: str, sources: list[str], folders: Folders) -> After:
        success, failure = set(), set()
        for folder in folders:
            words = self.expanded(sources or ["~"], folder)
            target = os.path.normpath(Path(folder, words[0])) if len(words) == 1 else UNKNOWN
            if UNKNOWN in "".join([target, *words]) or words[0].startswith("-"):
                self.findings.ask(text, "goes to a folder that is only known when it runs")
                target = "/"
            for path in (target, *words[:1]):  # `..` may follow links, or not
                if objection := self.findings.path_objection(path, folder, writes=False):
                    self.findings.ask(text, objection.reason)
            success.add(target)
            if not os.access(os.path.join(target, "."), os.X_OK) or not self.findings.verdict.read_only:  # noqa: PTH118
                failure.add(folder)
        return After(frozenset(success), frozenset(failure))


def _is_odd_backquote(node: "Node") -> bool:
    """The shell strips a layer of backslashes inside backquotes, and ends them even within quotes or a comment."""
    return node.type == "command_substitution" and bool(re.match(r"\s*\$?`.*[\\`#].*`", text_of(node), re.DOTALL))


def _reads_input(redirects: Sequence["Node"]) -> bool:
    return any("<" in text_of(redirect) for redirect in redirects)
