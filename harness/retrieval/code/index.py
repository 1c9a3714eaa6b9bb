"""A project's code index. Its methods block, so call them from worker threads; any number may do so at once."""

import sqlite3
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec

from harness.config import Settings
from harness.errors import HarnessError
from harness.retrieval.code.background import Background
from harness.retrieval.code.database import DamagedIndex, Database, is_damage
from harness.retrieval.code.query import is_small_talk
from harness.retrieval.code.results import Hit, Place
from harness.secrets import Secrets

if TYPE_CHECKING:
    from harness.retrieval.code.searcher import Searcher

MOST_PLACES = 50
FEW_CHANGES = 20  # a query indexes this many itself; more are left to the background

T = TypeVar("T")


class CodeIndex:
    def __init__(self, root: Path, settings: Settings) -> None:
        self._root, self._settings = root.resolve(), settings
        self._task = settings.context_mode.layers.task
        self._database = Database(self._root)
        self._secrets = Secrets(self._root)
        self._searcher: Searcher | None = None
        self._background: Background | None = None
        self._searching = threading.Lock()
        self._noting = threading.Lock()
        self._changed: set[str] = set()

    @property
    def ready(self) -> bool:
        """Whether the whole project has been indexed at least once. Until then, queries see a part of it."""
        try:
            return self._database.state("complete") > 0
        except (sqlite3.Error, OSError):
            return False

    def update(self, paths: set[str] | None = None, progress: Callable[[int, int], None] | None = None) -> None:
        """Brings the lexical index up to date in this process, for the given paths or for all."""
        from harness.retrieval.code.updating import update

        self._mending(lambda: update(self._root, self._database, self._secrets, paths, progress))

    def start_background(self, progress: Callable[[str], None]) -> None:
        """Updates the index, then its embeddings, in a child process. `progress` is called from another thread."""
        if self._background is None:
            self._background = Background(self._root, self._settings, progress)
            self._background.request(None)

    def changed(self, paths: set[str]) -> None:
        """Notes what the watcher has seen, and returns at once."""
        if self._background is None or len(paths) <= FEW_CHANGES:
            with self._noting:
                self._changed |= paths
        if self._background is not None:
            self._background.request(paths)

    def close(self) -> None:
        if self._background is not None:
            self._background.stop()
            self._background = None
        self._database.close()

    def search(self, query: str, limit: int = 8, threshold: float | None = None) -> list[Hit]:
        """The best files, best first."""
        return self._ask(lambda searcher: searcher.search(query, limit, threshold or 0, 0))

    def retrieve(self, message: str, limit: int | None = None) -> list[Hit]:
        """The few files that a user's message is about, and what they depend on."""
        task = self._task
        most = task.max_files if limit is None else limit
        if not most or is_small_talk(message):
            return []
        depth = task.dependency_depth if task.use_dependency_graph else 0
        return self._ask(lambda searcher: searcher.search(message, most, task.score_threshold, depth))

    def definitions(self, name: str, limit: int = MOST_PLACES) -> list[Place]:
        return self._ask(lambda searcher: searcher.definitions(name, limit))

    def callers(self, name: str, limit: int = MOST_PLACES) -> list[Place]:
        return self._ask(lambda searcher: searcher.callers(name, limit))

    def symbol_names(self, typed: str, limit: int = 10) -> list[str]:
        return self._ask(lambda searcher: searcher.symbol_names(typed, limit))

    def status(self) -> str:
        def describe() -> str:
            with self._database.transaction() as sql:
                files = sql.execute("SELECT count(segment) FROM files").fetchone()[0]
            if not self.ready:
                return f"{files:,} files so far, lexical" if files else "not built yet"
            return f"{files:,} files, lexical"

        return self._mending(describe, rebuild=False)

    def _ask(self, question: "Callable[[Searcher], T]") -> T:
        from harness.retrieval.code.searcher import Searcher

        with self._searching:
            with self._noting:
                changed, self._changed = self._changed, set()
            if changed and (self._background is None or len(changed) <= FEW_CHANGES or self._background.idle):
                self.update(changed)
            searcher = self._searcher = self._searcher or Searcher(
                self._root, self._settings, self._database, self._secrets
            )
            return self._mending(lambda: question(searcher))

    def _mending(self, work: Callable[[], T], rebuild: bool = True) -> T:
        """Does the work; if the index turns out to be damaged, does it again on a new one."""
        try:
            try:
                return work()
            except (sqlite3.Error, msgspec.DecodeError, DamagedIndex) as error:
                if not is_damage(error):
                    raise
            self._database.discard()
            if self._background is not None:
                self._background.request(None)
            elif rebuild:
                from harness.retrieval.code.updating import update

                update(self._root, self._database, self._secrets)
            return work()
        except (sqlite3.Error, OSError, DamagedIndex) as error:
            raise HarnessError(f"Cannot use the code index: {error}.") from error
