"""Notices and reverses changes to forbidden paths, where the sandbox cannot prevent them."""

import os
import re
import tempfile
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from harness.config import data_folder
from harness.workspace.checkpoints.reversal import Reversal, names
from harness.workspace.checkpoints.states import ROOT, PathChange, parent_of
from harness.workspace.checkpoints.store import CheckpointStore
from harness.workspace.checkpoints.tree import Tree
from harness.workspace.files.ignore import slashed
from harness.workspace.files.listing import ENVIRONMENT_MARKS, NEVER_LISTED
from harness.workspace.files.paths import folded, readings_of, spec_of


class _Watch(NamedTuple):
    tree: Tree
    scope: "_ForbiddenScope"
    step: int  # collects what changes after `Guard.before`


class Guard:
    """Watches one command. It is cheap to make: the copies of forbidden files are shared within the process."""

    def __init__(self, root: Path, globs: Sequence[str]) -> None:
        self._root, self._globs = root, tuple(globs)
        self._watch: _Watch | None = None
        self._excused: set[str] = set()

    def before(self) -> None:
        if self._globs:
            tree, scope = _shared_tree(self._root.resolve(), self._globs)
            with tree.store.exclusive():
                tree.store.drop_steps(list(tree.store.open_steps()))
                tree.scan()
                self._watch = _Watch(tree, scope, tree.store.add_step("guard", 0, "command"))

    def changed(self) -> list[str]:
        return names(self._changes())

    def excuse(self, paths: Collection[str]) -> None:
        """From now on these, and the folders that came or went with them, do not count as changed."""
        for path in paths:
            self._excused.update(map(str, (Path(path), *Path(path).parents)))

    def put_back(self) -> Path:
        """Returns the folder with the other versions. What had no copy, being too large, stays in `changed()`."""
        kept = Path(tempfile.mkdtemp(prefix="forbidden-", dir=data_folder(self._root)))
        if self._watch:
            tree = self._watch.tree
            reversal = Reversal(tree.root, tree.store, self._changes(), force=True)
            reversal.set_aside(kept, list(reversal.moves))
            reversal.carry_out()
        return kept

    def matches(self) -> list[Path]:
        """The forbidden paths that exist, shallowest first. A folder stands for all that is in it."""
        if not self._globs:
            return []
        tree, scope = _shared_tree(self._root.resolve(), self._globs)
        with tree.store.exclusive():
            tree.scan()
            found = {path for path in tree.seen if path in scope.hits}
        tops = [path for path in found if path == ROOT or parent_of(path) not in found]
        return [tree.root / path for path in sorted(tops, key=lambda path: (path.count("/"), path))]

    def _changes(self) -> list[PathChange]:
        if not self._watch:
            return []
        tree, scope, step = self._watch
        with tree.store.exclusive():
            tree.scan()
            changes = tree.store.changes([step])
        forbidden = [change for change in changes if change.path in scope.hits and change.path not in self._excused]
        return [change for change in forbidden if change.before != change.after or not change.reversible]


class _ForbiddenScope:
    """The scope of a tree that holds the forbidden paths, and the folders where one could appear."""

    def __init__(self, root: Path, globs: tuple[str, ...]) -> None:
        self._base = slashed(root)
        self._named = {part for glob in globs for part in glob.strip().split("/")}
        readings = {(base.rstrip("/") + "/", pattern) for glob in globs for base, pattern in readings_of(root, glob)}
        self._specs = [(base, spec_of(pattern)) for base, pattern in readings]
        self._literal_starts = [base + re.split(r"[*?[\\]", pattern)[0].lstrip("/") for base, pattern in readings]
        self.hits: set[str] = set()  # the forbidden paths among those judged
        if self._matches(folded(self._base)):
            self.hits.add(ROOT)

    def refresh(self) -> None:
        """The globs never change."""

    def judge(self, paths: list[str]) -> dict[str, bool]:
        verdicts = {}
        for path in paths:
            whole = folded(self._base + path)
            if path.endswith("/") and self._is_generated(path):
                continue
            if self._matches(whole):
                self.hits.add(path.rstrip("/"))
                verdicts[path] = True
            elif path.endswith("/") and self._may_hold_a_match(whole):
                verdicts[path] = True
        return verdicts

    def _may_hold_a_match(self, folder: str) -> bool:
        return any(folder.startswith(start) or start.startswith(folder) for start in self._literal_starts)

    def _matches(self, whole: str) -> bool:
        return any(whole.startswith(base) and spec.match_file(whole[len(base) :]) for base, spec in self._specs)

    def _is_generated(self, folder: str) -> bool:
        """`*.lock` or `migrations/` is not meant for installed packages, unless a glob names their folder."""
        name = folder.split("/")[-2]
        return name not in self._named and (
            name in NEVER_LISTED or any(os.path.lexists(self._base + folder + mark) for mark in ENVIRONMENT_MARKS)
        )


@lru_cache(maxsize=2)
def _shared_tree(root: Path, globs: tuple[str, ...]) -> tuple[Tree, _ForbiddenScope]:
    scope = _ForbiddenScope(root, globs)
    return Tree(root, CheckpointStore(None), scope), scope
