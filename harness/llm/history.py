"""Messages in litellm's format, as a route needs them.

A message's form depends on nothing that comes after it, cache markers aside, so each request extends the one before.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

import msgspec

from harness.llm.route import Route
from harness.records.messages import Json, Message, Request, ToolSpec
from harness.records.text import well_formed

SIGNED = "__thought__"  # Gemini's signature follows this in a call's id
MARKER = {"type": "ephemeral"}


def messages_for(request: Request, route: Route) -> list[Json]:
    messages = list(_converted(request.messages, route))
    if route.alternates:
        messages = list(_alternating(messages))
    if request.reused:
        for index in _cache_points(messages, route):
            _mark(messages[index])
    return messages


def tools_for(tools: Sequence[ToolSpec], route: Route) -> list[Json]:
    loose = {"strict": False} if route.responses else {}  # or it makes every optional parameter required
    return [{"type": "function", "function": msgspec.to_builtins(tool) | loose} for tool in tools]


def _converted(messages: Sequence[Message], route: Route) -> Iterator[Json]:
    ids: dict[str, str] = {}
    for role, group in groupby(messages, lambda message: message.role):
        run = list(group)
        for message in run:
            text = well_formed(message.text) if message.text.strip() else ""
            if role == "tool":
                yield {
                    "role": role,
                    "tool_call_id": ids.get(message.call_id, message.call_id),
                    "content": text or "(no output)",
                }
            elif role == "assistant" and (text or message.calls):
                ids = {call.id: _call_id(call.id, message, route) for call in message.calls}
                yield _reply(message, text, ids, route)
            elif role != "assistant" and (text or message.images):
                yield {"role": role, "content": _content(text, message.images, route)}
        if role == "tool" and (images := [image for message in run for image in message.images]):
            # Most providers take images from the user alone.
            yield {"role": "user", "content": _content("The images from those tool results:", images, route)}


def _content(text: str, images: Sequence[str], route: Route) -> str | list[Json]:
    if not images:
        return text
    if not route.supports("vision"):
        return f"{text}\n[{len(images)} image(s) left out: this model cannot see images]".lstrip()
    parts: list[Json] = [{"type": "text", "text": text}] if text else []
    return parts + [{"type": "image_url", "image_url": {"url": image}} for image in images]


def _reply(message: Message, text: str, ids: dict[str, str], route: Route) -> Json:
    reply: Json = {"role": "assistant", "content": text or None}
    if message.calls:
        reply["tool_calls"] = [
            {"id": ids[call.id], "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
    if "deepseek" in route.name.lower():
        reply["reasoning_content"] = ""  # required even of replies that had none
    if message.reasoning and message.reasoning.model == route.name:
        reply |= msgspec.to_builtins(message.reasoning.state)  # a copy: litellm edits what it is given
        if message.reasoning.text and not message.reasoning.state and route.reads_reasoning_text:
            reply["reasoning_content"] = message.reasoning.text
    return reply


def _call_id(given: str, message: Message, route: Route) -> str:
    """The id itself, unless it comes from another model and this one would refuse it."""
    if message.reasoning and message.reasoning.model == route.name and SIGNED in given:
        return given
    accepted = (
        "[a-zA-Z0-9]{9}" if "stral" in route.name.lower() else "[a-zA-Z0-9_-]{1,64}" if route.claude else ".{1,40}"
    )
    if SIGNED not in given and re.fullmatch(accepted, given):
        return given
    return hashlib.sha256(given.encode()).hexdigest()[:9]


def _alternating(messages: list[Json]) -> Iterator[Json]:
    previous = "system"
    for message in messages:
        if message["role"] == "user" and previous in ("user", "tool"):
            yield {"role": "assistant", "content": "Understood."}
        previous = message["role"]
        yield message


def _cache_points(messages: list[Json], route: Route) -> set[int]:
    """The system prompt, which outlives a repack; for Claude also where this request and the last one end."""
    system = {0} if messages and messages[0]["role"] == "system" else set()
    if not route.claude:
        return system if route.responses and route.facts.get("supports_prompt_cache_breakpoint") else set()
    # A marker finds a stored prefix only within 20 positions, and a step can add more than that.
    ends = [index - 1 for index, message in enumerate(messages) if index and message["role"] == "assistant"]
    return system | set(ends[-1:]) | ({len(messages) - 1} if messages else set())


def _mark(message: Json) -> None:
    (message["content"][-1] if isinstance(message["content"], list) else message)["cache_control"] = MARKER
