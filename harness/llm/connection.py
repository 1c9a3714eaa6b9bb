"""The connection that litellm is given, so that we see each request's bytes and can hang up at once."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from harness.llm.route import Route
from harness.llm.servers import http_client
from harness.records.messages import Json

if TYPE_CHECKING:
    import httpx

CONNECT_SECONDS = 15.0
SILENT_SECONDS = 300.0  # a model may think for minutes without a word
LOCAL_SILENT_SECONDS = 1800.0  # and a laptop reads a long prompt slowly
PROMPT_FIELDS = (b'"messages"', b'"input"', b'"contents"', b'"prompt"')


@dataclass
class Exchange:
    on_sent: Callable[[bytes], None]
    sent: bool = False
    response: "httpx.Response | None" = None


_current: ContextVar[Exchange] = ContextVar("exchange")


class Connection:
    """Create it once litellm has loaded. Calls may share it at the same time."""

    def __init__(self, route: Route) -> None:
        import httpx
        from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

        limits = httpx.Limits(keepalive_expiry=60)  # outlasts most tool calls, which saves a handshake a step
        self._client = http_client(route.api_base, event_hooks=HOOKS, limits=limits)
        self._handler = AsyncHTTPHandler(client=self._client)
        self._timeout = httpx.Timeout(LOCAL_SILENT_SECONDS if route.local else SILENT_SECONDS, connect=CONNECT_SECONDS)

    async def open(self, call: Json) -> Any:
        """The stream of chunks that answers a call. Use it inside `exchange`."""
        import litellm
        from litellm.llms.custom_httpx.http_handler import get_async_httpx_client
        from litellm.responses.bridge_check import chat_request_ends_in_responses_api

        if chat_request_ends_in_responses_api(call):  # that route ignores `client` and uses a shared one
            shared = get_async_httpx_client(litellm.get_llm_provider(call["model"])[1], {"ssl_verify": None})
            shared.event_hooks = shared.client.event_hooks = HOOKS
        return await litellm.acompletion(**call, client=self._handler, timeout=self._timeout)

    @asynccontextmanager
    async def exchange(self, on_sent: Callable[[bytes], None]) -> AsyncIterator[Exchange]:
        exchange = Exchange(on_sent)
        token = _current.set(exchange)
        try:
            yield exchange
        finally:
            _current.reset(token)
            if exchange.response is not None:
                await exchange.response.aclose()

    async def close(self) -> None:
        await self._client.aclose()


async def _on_request(request: "httpx.Request") -> None:
    body = await request.aread()
    exchange = _current.get(None)
    if exchange is None or not any(name in body for name in PROMPT_FIELDS):  # say, a key being traded for a token
        return
    if exchange.response is not None and exchange.response.is_redirect:
        return
    if exchange.sent:
        raise RuntimeError("litellm tried again unasked")  # it would hide the first failure from the user
    exchange.sent = True
    exchange.on_sent(body)


async def _on_response(response: "httpx.Response") -> None:
    if response.is_error:
        await response.aread()
    if exchange := _current.get(None):
        exchange.response = response


HOOKS: Json = {"request": [_on_request], "response": [_on_response]}
