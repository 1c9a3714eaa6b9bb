"""A reply, put together from litellm's chunks and made safe to keep in the history."""

import json
import secrets
from collections.abc import Callable, Set
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from harness.llm.failures import TransientError
from harness.llm.history import SIGNED
from harness.llm.loading import litellm_blocking
from harness.records.messages import Json, Reasoning, Reply, ToolCall, Usage
from harness.records.text import clip, well_formed

STATE = ("thinking_blocks", "reasoning_items", "reasoning_details")
PROVIDER_STATE = ("openai_responses_replay", "thought_signatures")
FINISHES: dict[str, Literal["length", "refused"]] = {"length": "length", "content_filter": "refused"}
FAULTS = {
    "length": "The reply reached the output limit, so this call was not run. Send it again, in smaller pieces.",
    "refused": "The provider stopped the reply, so this call was not run.",
}


class Text:
    """Streamed text. A chunk may end between the two halves of a surrogate pair."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show
        self._pieces: list[str] = []
        self._half = ""

    def add(self, piece: str | None) -> None:
        if not piece:
            return
        piece, self._half = self._half + piece, ""
        if "\ud800" <= piece[-1] <= "\udbff":
            piece, self._half = piece[:-1], piece[-1]
        self._pieces.append(well_formed(piece))
        self._show(self._pieces[-1])

    def __str__(self) -> str:
        return "".join(self._pieces) + well_formed(self._half)


@dataclass
class DraftCall:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class ReplyDraft:
    def __init__(self, on_text: Callable[[str], None], on_reasoning: Callable[[str], None]) -> None:
        self.text, self.reasoning = Text(on_text), Text(on_reasoning)
        self.calls: list[DraftCall] = []
        self.open_calls: dict[int, DraftCall] = {}
        self.chunks: list[Any] = []
        self.has_state = False
        self.finish = ""
        self.usage: Any = None

    def add(self, chunk: Any) -> None:
        self.chunks.append(chunk)
        self.usage = getattr(chunk, "usage", None)
        for choice in chunk.choices[:1]:
            delta = choice.delta
            self.reasoning.add(getattr(delta, "reasoning_content", None))
            self.text.add(delta.content)
            for call in delta.tool_calls or ():
                self._add_call(call)
            self.has_state = self.has_state or bool(_state(delta))
            self.finish = choice.finish_reason or self.finish
            if _provider_fields(choice).get("native_finish_reason") == "MALFORMED_FUNCTION_CALL":
                raise TransientError("the model wrote a malformed tool call")

    def _add_call(self, delta: Any) -> None:
        call, name = self.open_calls.get(delta.index), delta.function.name
        if call is None or (name and call.name and delta.id and delta.id != call.id):  # some give all calls index 0
            call = self.open_calls[delta.index] = DraftCall()
            self.calls.append(call)
        call.id, call.name = call.id or delta.id or "", call.name or name or ""
        call.arguments.append(delta.function.arguments or "")

    def state(self) -> Json:
        """Signed blocks span chunks, and litellm knows how to join them."""
        state = _state(litellm_blocking().stream_chunk_builder(self.chunks).choices[0].message)
        return json.loads(well_formed(json.dumps(state, ensure_ascii=False, default=dict)))  # type: ignore[no-any-return]

    def reply(self, model: str, state: Json, taken: Set[str], priced: bool) -> Reply:
        """`taken` holds the call ids already in use."""
        finish = FINISHES.get(self.finish)
        calls: list[ToolCall] = []
        for call in self.calls:
            call_id = well_formed(call.id)
            if not call_id.strip() or call_id in taken or any(call_id == earlier.id for earlier in calls):
                call_id = f"call_{secrets.token_hex(8)}"
            arguments, fault = _checked("".join(call.arguments))
            calls.append(ToolCall(call_id, _safe_name(call.name), arguments, FAULTS[finish] if finish else fault))
        thought = str(self.reasoning)
        reasoned = thought or state or any(SIGNED in call.id for call in calls)
        return Reply(
            text=str(self.text),
            calls=tuple(calls),
            reasoning=Reasoning(thought, model, state) if reasoned else None,
            finish=finish or "stop",
            usage=_usage(self.usage, priced),
        )


def _provider_fields(part: Any) -> Json:
    return getattr(part, "provider_specific_fields", None) or {}


def _state(message: Any) -> Json:
    state = {key: value for key in STATE if (value := getattr(message, key, None))}
    fields = {key: value for key, value in _provider_fields(message).items() if key in PROVIDER_STATE}
    return state | ({"provider_specific_fields": fields} if fields else {})


def _checked(arguments: str) -> tuple[str, str]:
    """Arguments that are a JSON object, and what was wrong with them if they were not."""
    arguments = well_formed(arguments).strip() or "{}"
    try:
        if "\\ud" in arguments or "\\uD" in arguments:  # an escape can hide a lone surrogate
            arguments = well_formed(json.dumps(json.loads(arguments), ensure_ascii=False))
        msgspec.json.decode(arguments, type=dict)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        return "{}", f"The arguments were not a JSON object ({error}), so the call was not run: {clip(arguments, 200)}"
    return arguments, ""


def _safe_name(name: str) -> str:
    """Providers refuse a history with other characters in a tool's name."""
    return "".join(c if c.isascii() and (c.isalnum() or c == "-") else "_" for c in name.strip())[:64] or "unnamed"


def _usage(usage: Any, priced: bool) -> Usage:
    if usage is None:
        return Usage()
    details, cost = usage.prompt_tokens_details, getattr(usage, "cost", None)
    return Usage(
        input=usage.prompt_tokens or 0,
        cached=getattr(details, "cached_tokens", None) or 0,
        written=getattr(details, "cache_write_tokens", None) or 0,
        output=usage.completion_tokens or 0,
        cost=cost if cost or priced else None,
        reasoning=getattr(usage.completion_tokens_details, "reasoning_tokens", None) or 0,
    )
