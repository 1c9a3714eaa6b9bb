"""Finding out what there is: the list of keys, and the command palette."""

from typing import TYPE_CHECKING, get_args

from harness.agent.protocol import Page
from harness.agent.slash.command import CommandInfo
from harness.tui.dialogs.base import Option, Picker
from harness.tui.dialogs.pager import show_page
from harness.tui.dialogs.registry import COMMANDS, OWN_COMMANDS
from harness.tui.keys import ACTIONS, Scope

if TYPE_CHECKING:
    from harness.tui.app import HarnessApp

HEADINGS = {
    "anywhere": "Anywhere",
    "prompt": "In the prompt",
    "conversation": "In the conversation (arrows move)",
    "layers": "In the layers (arrows move)",
}
SIGILS = {
    "@": "Bring in a file, folder, symbol, image or URL",
    "!command": "Run it, and show the model the output",
    "!!command": "Run it, and keep it from the model",
    "up, down": "Earlier prompts",
}
IN_PALETTE = ("history", "editor", "edit_last")


async def show_help(app: "HarnessApp") -> None:
    sections: dict[str, dict[str, str]] = {}
    for scope in get_args(Scope):
        actions = ((app.keymap.label(name, None), action) for name, action in ACTIONS.items() if action.scope == scope)
        sections[HEADINGS[scope]] = {keys: action.summary for keys, action in actions if keys}
    sections[HEADINGS["prompt"]] |= SIGILS
    sections["Commands"] = {_written(command): command.summary for command in await _commands(app)}
    tables = ("\n".join([f"# {title}", *(f"{a:<25} {b}" for a, b in rows.items())]) for title, rows in sections.items())
    await show_page(app, Page("Keys and commands", "\n\n".join(tables), "markdown"))


async def show_palette(app: "HarnessApp") -> None:
    commands = {f"/{command.name}": command for command in await _commands(app)}
    options = [
        Option(name, action.summary, app.keymap.label(name))
        for name, action in ACTIONS.items()
        if (action.scope == "anywhere" and name not in ("palette", "cancel")) or name in IN_PALETTE
    ]
    options += [Option(name, command.summary, _written(command)) for name, command in commands.items()]
    if not (picked := await app.push_screen_wait(Picker("Commands", options))):
        return
    if picked.value in ACTIONS:
        await app.controls.perform(picked.value)
    elif commands[picked.value].usage[:1] in ("", "[") or picked.value in COMMANDS:
        app.main.submit(picked.value)
    else:
        app.main.prompt.set_draft(f"{picked.value} {app.main.prompt.draft}")
        app.main.go_to_prompt()


async def _commands(app: "HarnessApp") -> list[CommandInfo]:
    return [*(await app.opened()).commands(), *OWN_COMMANDS]


def _written(command: CommandInfo) -> str:
    return f"/{command.name} {command.usage}".strip()
