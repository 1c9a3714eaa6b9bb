"""What a self-hosted server says about its models: Ollama, llama.cpp, LM Studio, vLLM and their like."""

import asyncio
import ipaddress
import os
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from harness.records.messages import Json

if TYPE_CHECKING:
    import httpx

PATIENCE = 2.0  # seconds
OLLAMA_WINDOW = 32_768  # it reserves memory for the whole window, and a model's own limit is often too much


class Served(NamedTuple):
    name: str
    facts: Json  # in the terms of litellm's table


def is_local(url: str) -> bool:
    """On this machine or a private network."""
    host = urlsplit(url).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return host == "localhost" or host.endswith((".localhost", ".local", ".docker.internal"))


def ollama_address() -> str:
    address = os.environ.get("OLLAMA_API_BASE") or os.environ.get("OLLAMA_HOST") or "127.0.0.1"
    return address if "://" in address else f"http://{address}" + ("" if ":" in address else ":11434")


def root_of(api_base: str) -> str:
    return api_base.rstrip("/").removesuffix("/v1")


def http_client(url: str | None, **options: Any) -> "httpx.AsyncClient":
    import ssl

    import httpx

    if url and url.startswith("http://"):  # loading certificates takes longer than a local call; this trusts none
        options["verify"] = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return httpx.AsyncClient(trust_env=not (url and is_local(url)), **options)


async def ollama_models(api_base: str, only: str | None = None) -> list[Served]:
    root = root_of(api_base)
    async with http_client(root, timeout=PATIENCE) as client:
        names = [only] if only else [model["name"] for model in _listed(await _ask(client, f"{root}/api/tags"), "name")]
        pages = await asyncio.gather(*(_ask(client, f"{root}/api/show", {"model": name}) for name in names))
    return [
        Served(name, _ollama_facts(page))
        for name, page in zip(names, pages, strict=True)
        if page and "completion" in page.get("capabilities", ["completion"])
    ]


def _ollama_facts(page: Json) -> Json:
    trained = (size for key, size in (page.get("model_info") or {}).items() if key.endswith(".context_length"))
    chosen = re.search(r"^num_ctx\s+(\d+)", page.get("parameters") or "", re.MULTILINE)
    abilities = page.get("capabilities", ["tools"])
    return {
        "max_input_tokens": int(chosen[1]) if chosen else min([*trained, OLLAMA_WINDOW]),
        "supports_function_calling": "tools" in abilities,
        "supports_vision": "vision" in abilities,
        "supports_reasoning": "thinking" in abilities,
    }


async def openai_models(api_base: str) -> list[Served]:
    """The chat models of an OpenAI-compatible server, loaded ones first."""
    root = root_of(api_base)
    async with http_client(root, timeout=PATIENCE) as client:
        urls = (f"{api_base.rstrip('/')}/models", f"{root}/api/v0/models", f"{root}/props")
        plain, lm_studio, llama_cpp = await asyncio.gather(*(_ask(client, url) for url in urls))
    models = [model for model in _listed(lm_studio, "id") or _listed(plain, "id") if model.get("type") != "embeddings"]
    models.sort(key=lambda model: model.get("state") == "not-loaded")
    return [Served(model["id"], _openai_facts(model, llama_cpp)) for model in models]


def _openai_facts(model: Json, props: Json) -> Json:
    window = (
        props.get("default_generation_settings", {}).get("n_ctx")
        or model.get("loaded_context_length")
        or model.get("max_model_len")
    )
    vision = model.get("type") == "vlm" or props.get("modalities", {}).get("vision")
    facts = {"max_input_tokens": window if isinstance(window, int) else None, "supports_vision": vision}
    return {key: value for key, value in facts.items() if value}


def _listed(page: Json, key: str) -> list[Json]:
    models = page.get("data") or page.get("models")
    return [model for model in models if isinstance(model, dict) and key in model] if isinstance(models, list) else []


async def _ask(client: "httpx.AsyncClient", url: str, body: Json | None = None) -> Json:
    """Empty unless the server answers with a JSON object in time."""
    import httpx

    with suppress(httpx.HTTPError, httpx.InvalidURL, ValueError, TimeoutError):
        async with asyncio.timeout(PATIENCE):
            response = await client.request("POST" if body else "GET", url, json=body)
        if isinstance(page := response.raise_for_status().json(), dict):
            return page
    return {}
