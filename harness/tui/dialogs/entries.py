"""Adding to the layers, and rewording an entry."""

from harness.records.items import ENTRY_LABELS, Entry
from harness.tui.base import BaseApp
from harness.tui.dialogs.base import Ask, Picker, PickerItem, confirmed

TASK_LAYER = 2  # where pins go
# The label and the explanation of each slash command that adds something.
KINDS = {
    "/goal": ("Goal", "what the work is for"),
    "/decide": ("Decision", "how it is to be done"),
    "/forbid": ("Prohibition", "what must not happen; paths in it are enforced"),
    "/todo": ("Open item", "what is left to do"),
    "/pin": ("Pin", "a file, a folder, path:80-120 or a symbol"),
}


async def add(app: BaseApp, layer: int) -> None:
    items = [PickerItem(command, *about) for command, about in KINDS.items()]
    picked = await app.push_screen_wait(Picker("Add", items, current="/pin" if layer == TASK_LAYER else None))
    if not picked:
        return
    label, explanation = KINDS[picked.value]
    text = await app.push_screen_wait(Ask(label, placeholder=explanation))
    if text:
        app.submit(f"{picked.value} {text}")


async def retire(app: BaseApp, entry: Entry) -> None:
    """Asks first, so that a stray key cannot end a rule."""
    if await confirmed(app, f"Retire “{entry.text}”?", "Retire it"):
        app.submit(f"/drop {entry.id}")


async def amend(app: BaseApp, entry: Entry) -> None:
    text = await app.push_screen_wait(Ask(ENTRY_LABELS[entry.kind], value=" ".join(entry.text.split())))
    if text and text != entry.text:
        app.submit(f"/amend {entry.id} {text}")
