"""Names the dialogs without importing them. Each is an async function that takes the app."""

from harness.agent.slash.command import CommandInfo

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
# Slash commands that open a dialog. With arguments, all but `/theme` are the engine's.
COMMANDS = {
    "/effort": "effort",
    "/help": "help",
    "/inspect": "inspect",
    "/model": "model",
    "/resume": "sessions",
    "/theme": "theme",
}
OWN_COMMANDS = [
    CommandInfo("inspect", "", "See every request that was sent, and why"),
    CommandInfo("theme", "[NAME]", "Choose a theme"),
]
