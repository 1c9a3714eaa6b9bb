"""The connection that litellm is given, so that we see each request's bytes and can hang up at once."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING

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
    response: "httpx.Response | None" = None


_current: ContextVar[Exchange] = ContextVar("exchange")


class Connection:
    """Create it once litellm has loaded. Calls may share it at the same time."""

    def __init__(self, route: Route) -> None:
        import httpx
        from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

        hooks = {"request": [_on_request], "response": [_on_response]}
        limits = httpx.Limits(keepalive_expiry=60)  # outlasts most tool calls, which saves a handshake a step
        self._client = http_client(route.api_base, event_hooks=hooks, limits=limits)
        timeout = httpx.Timeout(LOCAL_SILENT_SECONDS if route.local else SILENT_SECONDS, connect=CONNECT_SECONDS)
        self.options: Json = {"client": AsyncHTTPHandler(client=self._client), "timeout": timeout}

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
    if any(name in body for name in PROMPT_FIELDS):  # and not, say, a key being traded for a token
        _current.get().on_sent(body)


async def _on_response(response: "httpx.Response") -> None:
    if response.is_error:
        await response.aread()
    _current.get().response = response
