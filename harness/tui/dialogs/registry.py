"""Names the dialogs without importing them. Each is an async function that takes the app."""

from typing import NamedTuple

DIALOGS = {
    "add": "entries.add",
    "amend": "entries.amend",
    "editor": "drafts.edit_outside",
    "effort": "models.choose_effort",
    "help": "help.show_help",
    "history": "drafts.search_history",
    "inspect": "sessions.inspect",
    "lift": "entries.lift",
    "model": "models.choose_model",
    "page": "pager.show_page",
    "palette": "help.show_palette",
    "sessions": "sessions.choose_session",
    "setup": "setup.set_up",
    "theme": "appearance.choose_theme",
}


class Command(NamedTuple):
    """A slash command that opens a dialog. One with no `usage` goes to the engine when it has arguments."""

    name: str
    dialog: str
    usage: str = ""
    summary: str = ""  # empty when the engine lists the command


COMMANDS = {
    command.name: command
    for command in (
        Command("inspect", "inspect", "", "See every request that was sent, and why"),
        Command("theme", "theme", "[NAME]", "Choose a theme"),
        Command("resume", "sessions"),
        Command("model", "model"),
        Command("effort", "effort"),
        Command("help", "help"),
    )
}
OWN_COMMANDS = [command for command in COMMANDS.values() if command.summary]
