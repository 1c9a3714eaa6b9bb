"""The model, the approval mode, and trust in the project's settings."""

import json
from typing import TYPE_CHECKING, Any, get_args

from msgspec.structs import replace

from harness.agent.notes import tell_mode
from harness.agent.protocol import Notice
from harness.agent.slash.command import command
from harness.config import load_settings, trust
from harness.config.loading import untrusted_settings
from harness.config.settings import Effort, Mode
from harness.errors import HarnessError

if TYPE_CHECKING:
    from harness.agent.engine import Engine


@command("model [NAME [URL]]", "Change the model", quiet=True)
async def model(engine: "Engine", arguments: str) -> None:
    settings = engine.settings
    if not arguments:
        return engine.signal(Notice(f"The model is {settings.model or 'not chosen'}. /model NAME changes it."))
    name, *rest = arguments.split()
    # A server's address and window say nothing about another provider's model.
    is_same_provider = name.partition("/")[0] == (settings.model or name).partition("/")[0]
    base = rest[0] if rest else settings.api_base if is_same_provider else None
    window = settings.context_window if is_same_provider and base == settings.api_base else None
    await engine.configure(replace(settings, model=name, api_base=base, context_window=window))
    engine.signal(Notice(f"Using {name}" + (f" at {base}." if base else ".")))


@command("effort LEVEL", "Change the reasoning effort", quiet=True)
async def effort(engine: "Engine", level: str) -> None:
    chosen = _one_of(level, ("default", *get_args(Effort)))
    await engine.configure(replace(engine.settings, reasoning_effort=None if chosen == "default" else chosen))
    engine.signal(Notice(f"Reasoning effort is {level}."))


@command("mode plan|ask|auto-edit|auto", "Choose what runs without asking")
async def mode(engine: "Engine", name: str) -> None:
    conversation = engine.conversation
    conversation.approvals.mode = _one_of(name, get_args(Mode))
    tell_mode(conversation.bench, conversation.approvals.mode)
    engine.signal(Notice(f"Mode: {name}."))


@command("trust", "Review this project's settings, and let them take effect", quiet=True)
async def trust_project(engine: "Engine", _: str) -> None:
    if not (withheld := untrusted_settings(engine.root)):
        return engine.signal(Notice("None of this project's settings is waiting for trust."))
    body = "\n".join(f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in withheld.items())
    if await engine.conversation.questions.confirm("Trust these settings? They can run or redirect things.", body):
        trust.grant(engine.root, withheld)
        settings, now = load_settings(engine.root, engine.launch.flags), engine.settings
        await engine.configure(
            settings if settings.model else replace(settings, model=now.model, api_base=now.api_base)
        )
        if "permissions.mode" in withheld:
            await mode(engine, settings.permissions.mode)
        engine.signal(Notice("Trusted, until they change."))


def _one_of(word: str, choices: tuple[str, ...]) -> Any:
    if word not in choices:
        raise HarnessError(f"Choose one of {', '.join(choices)}.")
    return word
