"""Other ways to fill the prompt: from its history, and in the user's editor."""

import asyncio
import os
import shlex
import tempfile
from pathlib import Path

from textual.app import SuspendNotSupported

from harness.errors import HarnessError
from harness.tui.base import BaseApp
from harness.tui.dialogs.base import Picker, PickerItem
from harness.tui.prompt.editor import Prompt
from harness.workspace.files.reading import decode


async def search_history(app: BaseApp, prompt: Prompt) -> None:
    items = [PickerItem(text, text) for text in reversed(prompt.earlier)]
    picked = await app.push_screen_wait(Picker("Earlier prompts", items))
    if picked:
        prompt.give_back(picked.value)


async def edit_outside(app: BaseApp, prompt: Prompt) -> None:
    """Hands the terminal to the user's editor. The agent goes on working meanwhile."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "prompt.md"
        path.write_text(prompt.draft, encoding="utf-8", errors="replace")
        try:
            with app.batch_update(), app.suspend():
                process = await asyncio.create_subprocess_shell(f"{editor} {shlex.quote(str(path))}")
                status = await process.wait()
        except SuspendNotSupported:
            raise HarnessError("This terminal cannot be handed to an editor.") from None
        if status:
            raise HarnessError(f"{editor} ended with status {status}; the draft is as it was.")
        prompt.set_draft(decode(path.read_bytes()).rstrip("\r\n"))
