"""Choosing the model, its reasoning effort and the theme."""

import contextlib
from typing import get_args

from harness.config import config_folder
from harness.config.loading import save_user_settings
from harness.config.settings import Effort
from harness.errors import HarnessError
from harness.llm.discovery import list_models
from harness.records.messages import ModelInfo
from harness.records.text import thousands
from harness.tui.base import BaseApp
from harness.tui.dialogs.base import Picker, PickerItem
from harness.tui.themes import theme_files

MILLION = 1_000_000


async def choose_model(app: BaseApp) -> None:
    engine = await app.opened()
    items = [model_item(info) for info in await list_models(engine.settings.api_base)]
    picker = Picker(
        "Model",
        items,
        note="Window, then US dollars for a million tokens in and out",
        current=app.status.model if app.status else None,
        keys={"tab": "choose, then set the effort"},
        typed_detail="use as typed",
    )
    picked = await app.push_screen_wait(picker)
    if not picked:
        return
    app.submit(f"/model {picked.value}")
    if picked.key == "tab":
        await choose_effort(app)


def model_item(info: ModelInfo) -> PickerItem:
    detail = thousands(info.window)
    if info.input_price:
        detail += f" · ${info.input_price * MILLION:.2f} / ${(info.output_price or 0) * MILLION:.2f}"
    return PickerItem(info.name, info.name, detail)


async def choose_effort(app: BaseApp) -> None:
    current = app.status.effort if app.status else None
    items = [PickerItem(effort, effort) for effort in ("default", *get_args(Effort))]
    picked = await app.push_screen_wait(Picker("Reasoning effort", items, current=current))
    if picked:
        app.submit(f"/effort {picked.value}")


async def choose_theme(app: BaseApp, name: str = "") -> None:
    """Uses and saves the named theme. Without a name it asks, and shows each theme as the cursor passes it."""

    def preview(passing: str) -> None:
        with contextlib.suppress(HarnessError):  # a broken file is reported only if it is chosen
            app.use_theme(passing)

    if not name:
        before = app.theme
        items = [PickerItem(known, known) for known in theme_files()]
        note = f"Your own go in {config_folder() / 'themes'}"
        picked = await app.push_screen_wait(Picker("Theme", items, note=note, current=before, preview=preview))
        if not picked:
            app.use_theme(before)
            return
        name = picked.value
    app.use_theme(name)
    save_user_settings(ui={"theme": name})
