"""Choosing the model and its reasoning effort."""

from typing import TYPE_CHECKING, get_args

from harness.config.settings import Effort
from harness.llm.discovery import list_models
from harness.records.messages import ModelInfo
from harness.records.text import thousands
from harness.tui.dialogs.base import Option, Picker

if TYPE_CHECKING:
    from harness.tui.app import HarnessApp


async def choose_model(app: "HarnessApp") -> None:
    engine = await app.opened()
    options = [model_option(info) for info in await list_models(engine.settings.api_base)]
    current = app.main.status.model if app.main.status else None
    note = "Window, then US dollars for a million tokens in and out"
    keys = {"tab": "choose, then set the effort"}
    picker = Picker("Model", options, note=note, current=current, keys=keys, free="use as typed")
    if picked := await app.push_screen_wait(picker):
        app.submit(f"/model {picked.value}")
        if picked.key == "tab":
            await choose_effort(app)


async def choose_effort(app: "HarnessApp") -> None:
    current = app.main.status.effort if app.main.status else None
    options = [Option(effort, effort) for effort in ("default", *get_args(Effort))]
    if picked := await app.push_screen_wait(Picker("Reasoning effort", options, current=current)):
        app.submit(f"/effort {picked.value}")


def model_option(info: ModelInfo) -> Option:
    prices = f"${info.input_price * 1e6:.2f} / ${(info.output_price or 0) * 1e6:.2f}" if info.input_price else ""
    return Option(info.name, info.name, f"{thousands(info.window)} · {prices}".rstrip(" ·"))
