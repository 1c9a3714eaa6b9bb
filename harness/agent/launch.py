"""How the engine is started."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.agent.loop.models import ModelClient


@dataclass(frozen=True)
class Launch:
    resume: str | None = None
    latest: bool = False
    pins: tuple[str, ...] = ()
    forbid: tuple[str, ...] = ()
    unattended: bool = False  # nobody can answer a question
    yes: bool = False  # approves in advance, except what would undo a safeguard
    flags: dict[str, Any] = field(default_factory=dict)  # the settings given on the command line
    speaker: "Callable[[], ModelClient] | None" = None  # stands in for the model, as recorded replies do
