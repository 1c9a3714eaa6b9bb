"""What a slash command is."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.agent.engine import Engine

Action = Callable[["Engine", str], Awaitable[None]]


@dataclass(frozen=True)
class CommandInfo:
    name: str
    usage: str
    summary: str


@dataclass(frozen=True)
class Command(CommandInfo):
    run: Action
    quiet: bool  # waits for a running turn to end


COMMANDS: dict[str, Command] = {}


def command(usage: str, summary: str, *, quiet: bool = False) -> Callable[[Action], Action]:
    """`usage` is the name and its arguments, as in "pin TARGET"; optional ones stand in brackets."""

    def register(action: Action) -> Action:
        name, _, arguments = usage.partition(" ")
        COMMANDS[name] = Command(name, arguments, summary, action, quiet)
        return action

    return register
