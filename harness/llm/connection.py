"""The connection that litellm is given, so that we see each request's bytes and can hang up at once."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from contextvars import ContextVar
from typing import Any

import httpx

from harness.llm.failures import explain
from harness.llm.replies import Draft
from harness.llm.route import Route
from harness.llm.servers import http_client
from harness.records.messages import Json

CONNECT_SECONDS = 15.0
SILENT_SECONDS = 300.0  # a model may think for minutes without a word
LOCAL_SILENT_SECONDS = 1800.0  # and a laptop reads a long prompt slowly
DRAIN_SECONDS = 0.01
PROMPT_FIELDS = (b'"messages"', b'"input"', b'"contents"', b'"prompt"')


class Body(httpx.AsyncByteStream):
    """litellm stops reading just short of a reply's end, which would cost a new TLS handshake at every step."""

    def __init__(self, stream: httpx.AsyncByteStream) -> None:
        self._stream = stream
        self._chunks = aiter(stream)

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._chunks

    async def drain(self) -> None:
        with suppress(TimeoutError, httpx.HTTPError):
            async with asyncio.timeout(DRAIN_SECONDS):
                async for _ in self._chunks:
                    pass

    async def aclose(self) -> None:
        await self._stream.aclose()


class Exchange(httpx.AsyncByteStream):
    """One attempt. It stands in for the request's body, to report it only when the provider has it."""

    def __init__(self, on_sent: Callable[[bytes], None]) -> None:
        self._on_sent: Callable[[bytes], None] | None = on_sent
        self.sent: bytes | None = None
        self.response: httpx.Response | None = None
        self.body: Body | None = None

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self.sent or b""
        self.report()

    def report(self) -> None:
        if self.sent is not None and (on_sent := self._on_sent):
            self._on_sent = None
            on_sent(self.sent)


_current: ContextVar[Exchange | None] = ContextVar("exchange", default=None)


class Connection:
    """Create it once litellm has loaded. Calls may share it at the same time."""

    def __init__(self, route: Route) -> None:
        from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

        self.answered = False
        self._route = route
        self._is_bridged: dict[bool, bool] = {}  # by whether a call offers tools
        limits = httpx.Limits(keepalive_expiry=60)  # outlasts most tool calls
        self._client = http_client(route.api_base, event_hooks=HOOKS, limits=limits)
        self._handler = AsyncHTTPHandler(client=self._client)
        self._timeout = httpx.Timeout(LOCAL_SILENT_SECONDS if route.local else SILENT_SECONDS, connect=CONNECT_SECONDS)
        _introduce(route)

    async def send(self, call: Json, on_sent: Callable[[bytes], None], draft: Draft) -> None:
        """Makes one attempt, and streams its answer into `draft`."""
        async with self._exchange(on_sent) as exchange, aclosing(self._chunks(call, exchange)) as chunks:
            async for chunk in chunks:
                draft.add(chunk)
                if draft.complete:  # all that litellm has left to do is logging, which takes a third of its time
                    break
                await asyncio.sleep(0)  # chunks that have already arrived would keep the screen waiting
            if exchange.body:
                await exchange.body.drain()

    async def close(self) -> None:
        await self._client.aclose()

    async def _chunks(self, call: Json, exchange: Exchange) -> AsyncGenerator[Any, None]:
        import litellm
        from litellm.llms.custom_httpx.http_handler import get_async_httpx_client
        from litellm.responses.bridge_check import chat_request_ends_in_responses_api

        try:
            if (has_tools := "tools" in call) not in self._is_bridged:
                self._is_bridged[has_tools] = await asyncio.to_thread(chat_request_ends_in_responses_api, call)
            if self._is_bridged[has_tools]:
                # That route ignores `client` and uses a shared one.
                shared = get_async_httpx_client(self._route.prefix, {"ssl_verify": None})
                shared.event_hooks = shared.client.event_hooks = HOOKS
            async with aclosing(
                await litellm.acompletion(**call, client=self._handler, timeout=self._timeout)
            ) as stream:
                async for chunk in stream:
                    yield chunk
        except Exception as error:
            raise explain(error, self._route, exchange.response) from error

    @asynccontextmanager
    async def _exchange(self, on_sent: Callable[[bytes], None]) -> AsyncIterator[Exchange]:
        exchange = Exchange(on_sent)
        token = _current.set(exchange)
        try:
            yield exchange
        finally:
            _current.reset(token)
            exchange.report()  # an attempt that failed early is on record too
            if exchange.response is not None:
                self.answered = True
                await exchange.response.aclose()


def _introduce(route: Route) -> None:
    """Or litellm looks a local model up again at every call, and for Ollama with a blocking request."""
    import litellm

    if route.local and route.compatible and not route.listed:
        row = {"litellm_provider": route.prefix, "mode": "chat", "input_cost_per_token": 0, "output_cost_per_token": 0}
        litellm.model_cost.setdefault(f"{route.prefix}/{route.model}", row | route.facts)


async def _on_request(request: httpx.Request) -> None:
    exchange, body = _current.get(), await request.aread()
    if exchange is None or not any(name in body for name in PROMPT_FIELDS):  # say, a key being traded for a token
        return
    if exchange.response is not None and exchange.response.is_redirect:
        return
    if exchange.sent is not None:
        raise RuntimeError("litellm tried again unasked")  # it would hide the first failure
    exchange.sent, request.stream = body, exchange


async def _on_response(response: httpx.Response) -> None:
    exchange = _current.get()
    if exchange is None:
        return
    exchange.report()
    exchange.response = response
    if response.is_error:
        await response.aread()
    elif isinstance(response.stream, httpx.AsyncByteStream):
        response.stream = exchange.body = Body(response.stream)


HOOKS: Json = {"request": [_on_request], "response": [_on_response]}
