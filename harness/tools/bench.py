"""What tools work with. The engine supplies the log and the gate."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

from harness.config import Settings
from harness.context.budget import Budget
from harness.context.memory import Memory
from harness.errors import HarnessError
from harness.llm import tokens
from harness.records.events import Event
from harness.records.items import Item, Kind
from harness.records.text import clip, well_formed
from harness.retrieval.project import Retrieval
from harness.secrets import Secrets
from harness.store.session import Session
from harness.tools.mcp_client import McpClients
from harness.workspace.checkpoints import Checkpoints
from harness.workspace.exec.processes import Processes
from harness.workspace.files.edits import Change
from harness.workspace.files.paths import Place
from harness.workspace.files.snapshots import Snapshots
from harness.workspace.shell_policy import Verdict

LONGEST_REMEMBERED = 4000  # characters
_remembered_count = lru_cache(maxsize=4096)(tokens.count)


def count(text: str) -> int:
    """A repack counts the same short texts many times."""
    return _remembered_count(text) if len(text) <= LONGEST_REMEMBERED else tokens.count(text)


class Refused(HarnessError):
    """A rule, the mode or the user said no. The message is for the model, and `in_short` for the user."""

    def __init__(self, message: str, in_short: str = "", user_said: str = "") -> None:
        super().__init__(message)
        self.in_short, self.user_said = in_short, user_said


class Log(Protocol):
    session: Session
    memory: Memory

    def record(self, event: Event) -> None: ...

    async def settle(self) -> None:
        """Returns when all that was recorded is on disk."""


class Gate(Protocol):
    """Each method returns when the action may go ahead, and raises `Refused` otherwise."""

    def forbidden(self) -> list[str]: ...
    def doubted(self) -> list[str]: ...
    def check_path(self, path: str) -> None: ...
    async def read(self, place: Place) -> None: ...
    async def write(self, place: Place, change: Change) -> None: ...
    async def command(self, command: str) -> Verdict: ...
    async def foreign_tool(self, name: str, arguments: str) -> None: ...
    async def leaves_sandbox(self, command: str, output: str) -> bool: ...
    async def keeps_forbidden(self, paths: list[str]) -> bool: ...


@dataclass
class Bench:
    root: Path
    settings: Settings
    secrets: Secrets
    library: Retrieval
    processes: Processes
    mcp: McpClients
    log: Log
    gate: Gate
    snapshots: Snapshots
    checkpoints: Checkpoints
    pin_for_user: Callable[["Bench", str, str], Awaitable[list[str]]]
    last_command: float = 0  # when the latest command that may write ended

    @property
    def memory(self) -> Memory:
        return self.log.memory

    @property
    def budget(self) -> Budget:
        if self.memory.info is None:
            raise HarnessError("No model is chosen yet. Use /model.")
        return Budget(self.settings.context_mode, self.memory.info, self.memory.meter.scale)

    @property
    def managed(self) -> bool:
        return self.settings.context_mode.enabled

    def clean(self, text: str) -> str:
        return self.secrets.mask(well_formed(text))

    def item(self, kind: Kind, title: str, text: str, reason: str, id: str = "", **details: Any) -> Item:
        """All text enters working memory here, and so passes the secrets filter."""
        text, title = self.clean(text), clip(self.clean(title), 120)
        return Item(id or self.memory.new_id("r"), kind, title, text, count(text), reason, **details)


@dataclass
class Call:
    bench: Bench
    begin: Callable[[], None]  # announces the call, once it is approved
    on_output: Callable[[str], None]

    async def commit(self) -> None:
        """Before any effect, so that a crash cannot hide that it was attempted."""
        self.begin()
        await self.bench.log.settle()
