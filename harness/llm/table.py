"""litellm's table of windows, prices and abilities, read straight from its file."""

from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import msgspec

from harness.records.messages import Json, ModelInfo

UNKNOWN_WINDOW = 32_768
LONGEST_REPLY = 64_000
REPLIES_A_WINDOW = 4  # a reply may take a quarter of the window
CLAUDE_CACHE_SECONDS = 300
BREAKPOINT_CACHE_SECONDS = 1800  # OpenAI's models that take a cache breakpoint


def shipped(name: str) -> Path:
    """A data file that litellm ships, found without importing it."""
    spec = find_spec("litellm")
    assert spec and spec.origin
    return Path(spec.origin).parent / name


@cache
def _rows() -> dict[str, msgspec.Raw]:
    data = shipped("model_prices_and_context_window_backup.json").read_bytes()
    return msgspec.json.decode(data, type=dict[str, msgspec.Raw])  # rows are parsed only when asked for


def row(name: str) -> Json:
    """The facts about a model, with or without its provider's prefix. Empty when it is unknown."""
    provider, _, bare = name.replace("/responses/", "/").partition("/")
    found = _row(f"{provider}/{bare}" if bare else name)
    if found:
        return found
    found = _row(bare)
    if found.get("litellm_provider", "").startswith(provider):
        return found
    return {}


def _row(key: str) -> Json:
    found: Json = msgspec.json.decode(_rows().get(key, b"{}"))
    if "alias_of" in found:
        return _row(found["alias_of"])
    return found


def provider_of(facts: Json) -> str:
    """The prefix that routes to a row's provider."""
    return str(facts.get("litellm_provider", "")).removesuffix("_converse").partition("-")[0]


def agent_models() -> Iterator[tuple[str, Json]]:
    """The full name and the facts of every chat model that can call tools."""
    for key, raw in _rows().items():
        facts = msgspec.json.decode(raw)
        if facts.get("mode") in ("chat", "responses") and facts.get("supports_function_calling"):
            prefix = provider_of(facts) + "/"
            yield prefix + key.removeprefix(prefix), facts


def describe(name: str, facts: Json, window: int | None = None) -> ModelInfo:
    window = window or int(facts.get("max_input_tokens") or UNKNOWN_WINDOW)
    prices = facts.get("tiered_pricing", [facts])[0] | facts
    price, read = prices.get("input_cost_per_token"), prices.get("cache_read_input_token_cost")
    info = ModelInfo(
        name=name,
        window=window,
        max_output=min(int(facts.get("max_output_tokens") or LONGEST_REPLY), LONGEST_REPLY, window // REPLIES_A_WINDOW),
        input_price=price,
        output_price=prices.get("output_cost_per_token"),
        cache_seconds=_cache_seconds(name, facts),
        vision=bool(facts.get("supports_vision")),
    )
    if not (price and read):
        return info
    write = prices.get("cache_creation_input_token_cost") or price
    return msgspec.structs.replace(info, cache_read=round(read / price, 4), cache_write=round(write / price, 4))


def _cache_seconds(name: str, facts: Json) -> int | None:
    """How long the provider keeps a cached prompt, where that is known."""
    if "claude" in name:
        return CLAUDE_CACHE_SECONDS
    if facts.get("supports_prompt_cache_breakpoint"):
        return BREAKPOINT_CACHE_SECONDS
    return None
