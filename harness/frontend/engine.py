"""What a front end needs of an engine. The real one and the replay both fit."""

from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Protocol

from harness.config import Settings
from harness.records.events import Event
from harness.secrets import Secrets
from harness.session.protocol import CommandInfo, Operation, Signal
from harness.store.catalog import Catalog
from harness.store.session import Session


class AnyEngine(Protocol):
    root: Path
    catalog: Catalog
    secrets: Secrets

    @property
    def settings(self) -> Settings: ...
    @property
    def session(self) -> Session: ...
    async def run(self) -> None: ...
    def send(self, operation: Operation) -> None: ...
    def events(self) -> AsyncIterator[Event | Signal]: ...
    def commands(self) -> Sequence[CommandInfo]: ...
    async def symbol_names(self, fragment: str, limit: int) -> list[str]: ...
