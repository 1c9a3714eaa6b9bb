"""Adding to the layers, and rewording an entry."""

from typing import TYPE_CHECKING

from harness.records.items import ENTRY_LABELS, Entry
from harness.tui.dialogs.base import Ask, Option, Picker, confirmed

if TYPE_CHECKING:
    from harness.tui.app import HarnessApp

KINDS = {
    "/goal": ("Goal", "what the work is for"),
    "/decide": ("Decision", "how it is to be done"),
    "/forbid": ("Prohibition", "what must not happen; paths in it are enforced"),
    "/todo": ("Open item", "what is left to do"),
    "/pin": ("Pin", "a file, a folder, path:80-120 or a symbol"),
}


async def add(app: "HarnessApp", layer: int) -> None:
    options = [Option(command, *about) for command, about in KINDS.items()]
    picked = await app.push_screen_wait(Picker("Add", options, current="/pin" if layer == 2 else None))
    if picked and (text := await app.push_screen_wait(Ask(KINDS[picked.value][0], placeholder=KINDS[picked.value][1]))):
        app.submit(f"{picked.value} {text}")


async def lift(app: "HarnessApp", entry: Entry) -> None:
    """A stray key must not end a rule."""
    if await confirmed(app, f"Retire “{entry.text}”?", "Retire it"):
        app.submit(f"/drop {entry.id}")


async def amend(app: "HarnessApp", entry: Entry) -> None:
    text = await app.push_screen_wait(Ask(ENTRY_LABELS[entry.kind], value=" ".join(entry.text.split())))
    if text and text != entry.text:
        app.submit(f"/amend {entry.id} {text}")
