"""Choosing a theme. The screen shows each one as the cursor passes it."""

import contextlib
from typing import TYPE_CHECKING

from harness.config import config_folder
from harness.config.loading import save_user_settings
from harness.errors import HarnessError
from harness.tui.dialogs.base import Option, Picker
from harness.tui.themes import theme_files

if TYPE_CHECKING:
    from harness.tui.app import HarnessApp


async def choose_theme(app: "HarnessApp", name: str = "") -> None:
    def preview(passing: str) -> None:
        with contextlib.suppress(HarnessError):  # a broken file is named if it is chosen
            app.use_theme(passing)

    if not name:
        before = app.theme
        options = [Option(known, known) for known in theme_files()]
        note = f"Your own go in {config_folder() / 'themes'}"
        picked = await app.push_screen_wait(Picker("Theme", options, note=note, current=before, preview=preview))
        if not picked:
            app.use_theme(before)
            return
        name = picked.value
    app.use_theme(name)
    save_user_settings(ui={"theme": name})
