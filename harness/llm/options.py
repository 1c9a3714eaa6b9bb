"""The arguments of one litellm call."""

import hashlib

from harness.llm.history import messages_for, tools_for
from harness.llm.route import OLLAMA, Route
from harness.records.messages import Json, Request


def options_for(
    request: Request, route: Route, *, window: int, max_output: int | None, effort: str | None, cache_key: str
) -> Json:
    options: Json = {
        "messages": messages_for(request, route),
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    if request.tools:
        options["tools"] = tools_for(request.tools, route)
    if max_output:
        options["max_tokens"] = max_output
    if effort and route.supports("reasoning"):
        options["reasoning_effort"] = effort
        if not route.listed and route.prefix != OLLAMA and not route.claude:
            options["allowed_openai_params"] = ["reasoning_effort"]
    if route.responses:
        options["store"] = False
        if route.supports("reasoning"):
            options["include"] = ["reasoning.encrypted_content"]
    if cache_key and request.reused and route.prefix == "openai" and not route.compatible:
        options["prompt_cache_key"] = hashlib.sha256(cache_key.encode()).hexdigest()[:32]
    if route.prefix == OLLAMA:  # by default it has a 4k window, and silently drops old messages
        options |= {"num_ctx": window, "extra_body": {"truncate": False, "shift": False}}
    return options
