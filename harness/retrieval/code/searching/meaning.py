"""The query side of embeddings. Whatever goes wrong here, the search goes on without them."""

import queue
import re
import threading
import time
from contextlib import suppress

from harness.errors import HarnessError
from harness.retrieval.code.model import Model
from harness.retrieval.code.searching.glossary import gloss
from harness.retrieval.code.storage.database import Database
from harness.retrieval.code.storage.postings import Array
from harness.retrieval.code.storage.snapshot import IndexSnapshot
from harness.retrieval.code.storage.vectors import Similarity, Vectors
from harness.retrieval.text import UNSPACED
from harness.secrets import Secrets

RELOAD_SECONDS = 10  # vectors change little with a save
REMOTE_SECONDS = 3
PAUSE_AFTER_FAILURE_SECONDS = 60


class Meaning:
    def __init__(self, database: Database, secrets: Secrets, model: Model) -> None:
        self._database, self._secrets, self._model = database, secrets, model
        self._vectors: Vectors | None = None
        self._version = (0, 0)
        self._next_reload = self._next_attempt = 0.0

    def version(self) -> tuple[int, int]:
        """Changes when queries might get other answers."""
        if time.monotonic() >= self._next_reload:
            changes = self._database.state("vectors")
            version = (self._database.identity, changes)
            if version != self._version and self._database.is_embedded(self._model.name):
                self._version, self._vectors = version, None
        return self._version

    def of(self, snapshot: IndexSnapshot, text: str) -> Similarity | None:
        if not any(self._version) or time.monotonic() < self._next_attempt or not self._model.present:
            return None
        if self._vectors is None:
            with self._database.transaction() as sql:
                self._vectors = Vectors(sql, self._model.name)
            self._next_reload = time.monotonic() + RELOAD_SECONDS
        if self._model.local:  # it knows English alone
            text = f"{re.sub(f'[{UNSPACED}]+', ' ', text)} {gloss(text)}"
        if not any(map(str.isalpha, text)):
            return None
        with suppress(HarnessError, queue.Empty):
            return self._vectors.compare(snapshot, self._embed(text))
        self._next_attempt = time.monotonic() + PAUSE_AFTER_FAILURE_SECONDS
        return None

    def _embed(self, text: str) -> Array:
        if not self._model.local:
            return self._fetch(text)
        vector: Array = self._model.embed([text])[0]
        return vector

    def _fetch(self, text: str) -> Array:
        from harness.llm.loading import litellm_blocking

        litellm_blocking()  # its import is not the provider's delay
        answers: queue.SimpleQueue[Array | HarnessError] = queue.SimpleQueue()

        def ask() -> None:
            try:
                answers.put(self._model.embed([self._secrets.mask(text)])[0])
            except HarnessError as error:
                answers.put(error)

        threading.Thread(target=ask, name="embedding", daemon=True).start()
        answer = answers.get(timeout=REMOTE_SECONDS)
        if isinstance(answer, HarnessError):
            raise answer
        return answer
