"""Finds the command that a line calls for."""

import difflib
import re
from pathlib import Path
from typing import TYPE_CHECKING

from harness.agent.intake import skills
from harness.agent.protocol import Page
from harness.agent.slash import changes, items, knowledge, sessions, setup, summary  # noqa: F401 (they register)
from harness.agent.slash.command import COMMANDS, Command, CommandInfo, command
from harness.errors import HarnessError

if TYPE_CHECKING:
    from harness.agent.engine import Engine

LINE = re.compile(r"/([A-Za-z][\w:.-]*)(?:\s+(.*))?", re.DOTALL)  # "/usr/bin/env fails" is a message

ALIASES = {"exit": "quit", "clear": "new", "compact": "repack"}  # as other agents call them


def find(line: str) -> tuple[Command, str] | None:
    found = LINE.fullmatch(line.strip())
    name = found and ALIASES.get(found[1], found[1])
    return (COMMANDS[name], found[2] or "") if found and name in COMMANDS else None


async def run(engine: "Engine", known: Command, arguments: str) -> None:
    if not arguments and known.usage and not known.usage.startswith("["):
        raise HarnessError(f"Usage: /{known.name} {known.usage}")
    await known.run(engine, arguments)


def needs_quiet(line: str) -> bool:
    return line.startswith("!") or bool((found := find(line)) and found[0].quiet)


def expand(root: Path, line: str) -> str:
    """The message that a custom command stands for, or nothing for an ordinary one."""
    if not (found := LINE.fullmatch(line.strip())) or Path(f"/{found[1]}").exists():
        return ""
    custom = {skill.name: skill for skill in skills.discover(root)}
    if found[1] in custom:
        return custom[found[1]].expand(found[2] or "")
    near = difflib.get_close_matches(found[1], [*COMMANDS, *custom], 1)
    raise HarnessError(
        f"There is no /{found[1]}. " + (f"Did you mean /{near[0]}?" if near else "/help lists the commands.")
    )


def listing(root: Path) -> list[CommandInfo]:
    custom = (CommandInfo(s.name, s.usage, s.summary) for s in skills.discover(root) if s.name not in COMMANDS)
    return [*COMMANDS.values(), *custom]


@command("help", "List the commands")
async def show_help(engine: "Engine", _: str) -> None:
    lines = [f"{f'/{each.name} {each.usage}':<28}{each.summary}" for each in engine.commands()]
    prefixes = {
        "@path": "Show the model a file, folder, image or page",
        "!command": "Run it; !! keeps it from the model",
    }
    engine.signal(Page("Commands", "\n".join([*lines, "", *(f"{key:<28}{text}" for key, text in prefixes.items())])))
