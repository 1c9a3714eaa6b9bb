"""Every action and its keys. Key handling, hints, help and the palette all read this table."""

import re
from typing import Literal, NamedTuple

from textual.keys import Keys, key_to_character

Scope = Literal["anywhere", "prompt", "conversation", "layers"]


class Action(NamedTuple):
    scope: Scope
    keys: str
    summary: str


ACTIONS = {
    "interrupt": Action("anywhere", "escape", "Interrupt the agent, or go back to the prompt"),
    "palette": Action("anywhere", "ctrl+p", "Search every action and command"),
    "help": Action("anywhere", "f1", "List the keys and commands"),
    "layers": Action("anywhere", "ctrl+l", "Go to the layers, or back"),
    "toggle_layers": Action("anywhere", "f2", "Show or hide the layers"),
    "inspect": Action("anywhere", "f3", "Inspect what the model saw"),
    "model": Action("anywhere", "f4", "Choose the model"),
    "effort": Action("anywhere", "f5", "Choose the reasoning effort"),
    "mode": Action("anywhere", "shift+tab", "Switch between ask, auto-edit and plan"),
    "sessions": Action("anywhere", "ctrl+s", "Resume, rename, export or delete a session"),
    "theme": Action("anywhere", "", "Choose a theme"),
    "expand": Action("anywhere", "ctrl+o", "Expand or fold all tool calls and reasoning"),
    "browse": Action("anywhere", "ctrl+t", "Go to the conversation, or back"),
    "copy": Action("anywhere", "ctrl+y", "Copy the last reply"),
    "page_up": Action("anywhere", "pageup", "Scroll up"),
    "page_down": Action("anywhere", "pagedown", "Scroll down"),
    "top": Action("anywhere", "ctrl+home", "Scroll to the first message"),
    "bottom": Action("anywhere", "ctrl+end", "Scroll to the latest message"),
    "cancel": Action("anywhere", "ctrl+c", "Clear the draft, or interrupt; twice to quit"),
    "suspend": Action("anywhere", "ctrl+z", "Suspend to the shell"),
    "quit": Action("anywhere", "ctrl+q", "Quit"),
    "send": Action("prompt", "enter", "Send; while the agent works, steer it"),
    "queue": Action("prompt", "tab,alt+enter", "Queue a follow-up for when the agent is done"),
    "newline": Action("prompt", "ctrl+j,shift+enter", "Start a new line"),
    "history": Action("prompt", "ctrl+r", "Search earlier prompts"),
    "editor": Action("prompt", "ctrl+g", "Edit the draft in $EDITOR"),
    "edit_last": Action("prompt", "alt+up", "Take the last message back, to edit and resend"),
    "undo": Action("prompt", "ctrl+underscore", "Undo typing"),
    "fold": Action("conversation", "enter,space", "Expand or fold"),
    "copy_block": Action("conversation", "c", "Copy the message, output or diff"),
    "open": Action("layers", "enter", "Open the item"),
    "pin": Action("layers", "p", "Pin or unpin"),
    "keep": Action("layers", "k", "Keep the item from expiring"),
    "drop": Action("layers", "d", "Drop the item, or retire the entry"),
    "restore": Action("layers", "r", "Restore what expired or left"),
    "add": Action("layers", "a", "Add a goal, decision, prohibition, open item or pin"),
    "edit": Action("layers", "e", "Edit the entry"),
    "enforce": Action("layers", "f", "Enforce the paths of a prohibition"),
    "done": Action("layers", "x", "Mark the entry done"),
}
KEY = re.compile(r"(?:(?:alt|ctrl|meta|shift|super)\+)*(\w+)")
NAMED = {key.value.rpartition("+")[2] for key in Keys}
LABELS = {"escape": "esc", "pageup": "pgup", "pagedown": "pgdn", "ctrl+underscore": "ctrl+_"}


class Keymap:
    """The default keys under the user's `ui.keys`. A key that the user gives to one action leaves any other."""

    def __init__(self, chosen: dict[str, str]) -> None:
        self.problems: list[str] = []
        own = {name: _split(keys) for name, keys in chosen.items() if self._valid(name, keys)}
        self.keys = {
            name: [key for key in _split(action.keys) if not any(_clash(name, key, *other) for other in own.items())]
            for name, action in ACTIONS.items()
        } | own
        self._actions = {(ACTIONS[name].scope, key): name for name, keys in self.keys.items() for key in keys}

    def action(self, scope: Scope, key: str) -> str | None:
        return self._actions.get((scope, key))

    def label(self, name: str, limit: int | None = 1) -> str:
        return ", ".join(LABELS.get(key, key) for key in self.keys[name][:limit])

    def _valid(self, name: str, keys: str) -> bool:
        if name not in ACTIONS:
            import difflib

            near = "".join(f"; did you mean `{match}`?" for match in difflib.get_close_matches(name, ACTIONS, 1))
            self.problems.append(f"ui.keys: unknown action `{name}`{near}")
            return False
        unknown = [key for key in _split(keys) if not _is_key(key)]
        self.problems += [f"ui.keys.{name}: unknown key `{key}`; write it like `ctrl+k` or `f6`" for key in unknown]
        return not unknown


def _split(keys: str) -> list[str]:
    """Modifiers in any order and case, as Textual names them."""
    parts = (key.split("+") for key in keys.lower().replace(" ", "").split(",") if key)
    return ["+".join([*sorted(modifiers), base]) for *modifiers, base in parts]


def _is_key(key: str) -> bool:
    return bool((match := KEY.fullmatch(key)) and (match[1] in NAMED or key_to_character(match[1])))


def _clash(name: str, key: str, other: str, taken: list[str]) -> bool:
    scopes = {ACTIONS[name].scope, ACTIONS[other].scope}
    return key in taken and (len(scopes) == 1 or "anywhere" in scopes)
