"""What the app needs of an engine. The real one and the replay both fit."""

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Protocol

from harness.agent.frontend.completion import Source
from harness.agent.protocol import Operation, Signal
from harness.config import Settings
from harness.records.events import Event

if TYPE_CHECKING:
    from harness.secrets.masking import Secrets
    from harness.store.catalog import Catalog
    from harness.store.session import Session


class Engine(Source, Protocol):
    @property
    def settings(self) -> Settings: ...
    @property
    def session(self) -> "Session": ...
    @property
    def catalog(self) -> "Catalog": ...
    @property
    def secrets(self) -> "Secrets": ...
    def send(self, operation: Operation) -> None: ...
    def events(self) -> AsyncIterator[Event | Signal]: ...
    async def run(self) -> None: ...
