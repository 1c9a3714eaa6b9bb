"""A model to talk to: one request in, one streamed reply out, with retries."""

import asyncio
import random
from typing import TYPE_CHECKING, Protocol

from msgspec.structs import replace

from harness.llm import loading, table
from harness.llm.errors import ModelError
from harness.llm.failures import TransientError, UnreachableError
from harness.llm.options import options_for
from harness.llm.replies import ReplyDraft
from harness.llm.route import OLLAMA, Route
from harness.records.messages import Json, ModelInfo, Reply, Request
from harness.records.text import counted

if TYPE_CHECKING:
    from harness.llm.connection import ProviderConnection

FIRST_WAIT = 1.0  # seconds; doubles with each attempt
LONGEST_BACKOFF = 60.0
LONGEST_WAIT = 600.0  # a server that asks for more is not coming back in this turn
SHORTEST_REPLY = 2048  # tokens; with less room than this, an overflow serves better than a cut reply
SHORTEST_JITTER = 0.75  # of a wait, so that clients that failed together do not return together
USUAL_TOKENS_PER_CHARACTER = 0.3  # until a reply reports the real number
SMALLEST_SAMPLE = 4000  # characters; in a shorter request, the provider's own framing skews that number
ESTIMATE_MARGIN = 1.05


class Listener(Protocol):
    def text(self, delta: str) -> None: ...

    def reasoning(self, delta: str) -> None: ...

    def sent(self, body: bytes) -> None:
        """The exact bytes of one attempt."""

    def retrying(self, reason: str, seconds: float) -> None:
        """The attempt failed, and its text is void."""


class ModelClient(Protocol):
    """What the agent needs of a model. `Model` is the real one; the demo's recording is another."""

    name: str

    async def info(self) -> ModelInfo: ...

    async def warnings(self) -> list[str]: ...

    async def ready(self) -> None: ...

    async def stream(self, request: Request, listener: Listener) -> Reply: ...

    async def close(self) -> None: ...


class Model:
    def __init__(
        self,
        name: str,
        api_base: str | None = None,
        window: int | None = None,
        effort: str | None = None,
        retries: int = 5,
        cache_key: str = "",
    ) -> None:
        self.name = name
        self.api_base = api_base
        self._window = window
        self._effort = effort
        self._retries = retries
        self._cache_key = cache_key
        self._route: Route | None = None
        self._connection: ProviderConnection | None = None
        self._call_ids: set[str] = set()
        self._tokens_per_character = USUAL_TOKENS_PER_CHARACTER

    async def info(self) -> ModelInfo:
        route = await self._routed()
        info = table.describe(self.name, route.facts, self._window)
        if route.local and route.compatible:  # its cache does not lapse with time
            return replace(info, cache_seconds=None)
        return info

    async def warnings(self) -> list[str]:
        """What the user should know about this model and these settings."""
        route = await self._routed()
        warnings = []
        if not (self._window or route.facts.get("max_input_tokens")):
            assumed = f"{table.UNKNOWN_WINDOW:,} tokens"
            warnings.append(f"The window of {self.name} is unknown, so {assumed} is assumed. Set --context-window.")
        if self._effort and not route.supports("reasoning"):
            warnings.append(f"{self.name} does not reason, so reasoning_effort is not sent.")
        return warnings

    async def ready(self) -> None:
        """Returns when a call can start at once."""
        await loading.litellm()

    async def stream(self, request: Request, listener: Listener) -> Reply:
        route = await self._routed()
        address = route.address()
        connection = await self._connected(route)
        attempt = 0
        while True:
            try:
                return await self._attempt(connection, route, address, request, listener)
            except TransientError as failure:
                if isinstance(failure, UnreachableError) and route.local and not connection.answered:
                    raise ModelError(f"{failure}.") from failure  # a server that never answered is not restarting
                seconds = self._wait(failure, attempt)
                listener.retrying(str(failure), seconds)
            await asyncio.sleep(seconds)
            attempt += 1

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.close()

    async def _routed(self) -> Route:
        if self._route is None:
            route = Route.of(self.name, self.api_base)
            if not self._window or route.prefix == OLLAMA:
                route = await route.surveyed()
            self._route = route
        return self._route

    async def _connected(self, route: Route) -> "ProviderConnection":
        await loading.litellm()
        from harness.llm.connection import ProviderConnection  # late, since httpx is slow to import before litellm

        if self._connection is None:
            made = await asyncio.to_thread(ProviderConnection, route)  # loading certificates would stall the screen
            self._connection = self._connection or made
        return self._connection

    async def _attempt(
        self, connection: "ProviderConnection", route: Route, address: Json, request: Request, listener: Listener
    ) -> Reply:
        info, size = await self.info(), _characters(request)
        options = options_for(
            request,
            route,
            window=info.window,
            max_output=self._max_output(route, info, size),
            effort=self._effort,
            cache_key=self._cache_key,
        )
        draft = ReplyDraft(listener.text, listener.reasoning)
        await connection.send(address | options, listener.sent, draft)
        state = await asyncio.to_thread(draft.state) if draft.has_state else {}
        self._call_ids.update(call.id for message in request.messages for call in message.calls)
        reply = draft.reply(self.name, state, self._call_ids, priced=info.input_price is not None)
        self._call_ids.update(call.id for call in reply.calls)
        if reply.usage.input and size > SMALLEST_SAMPLE:
            self._tokens_per_character = reply.usage.input / size
        return reply

    def _max_output(self, route: Route, info: ModelInfo, size: int) -> int | None:
        """Most servers refuse a limit that does not fit beside the prompt. An unknown one picks its own."""
        if route.listed:
            info = table.describe(self.name, route.facts)  # a smaller window of the user's is a budget for input
        elif route.prefix != OLLAMA and not route.claude:
            return None
        assert info.max_output
        room = info.window - int(size * self._tokens_per_character * ESTIMATE_MARGIN)
        return min(info.max_output, max(room, SHORTEST_REPLY))

    def _wait(self, failure: TransientError, attempt: int) -> float:
        """Seconds until the next attempt. Raises when there should be none."""
        if attempt >= self._retries:
            raise ModelError(f"{failure}. Gave up after {counted(attempt + 1, 'attempt')}.") from failure
        if failure.wait is None:
            return min(FIRST_WAIT * 2.0**attempt, LONGEST_BACKOFF) * random.uniform(SHORTEST_JITTER, 1)
        if failure.wait > LONGEST_WAIT:
            raise ModelError(f"{failure}. Try again in {failure.wait / 60:.0f} minutes.") from failure
        return failure.wait


def _characters(request: Request) -> int:
    texts = sum(len(message.text) for message in request.messages)
    calls = sum(len(call.arguments) for message in request.messages for call in message.calls)
    tools = sum(len(tool.description) + len(str(tool.parameters)) for tool in request.tools)
    return texts + calls + tools
