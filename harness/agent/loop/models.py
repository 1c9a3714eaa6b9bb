"""Talks to a model, and records every attempt as it was sent."""

import time
from collections.abc import Callable
from typing import Any, Protocol

import msgspec
from msgspec.structs import replace

from harness.agent.journal import EventLog
from harness.agent.protocol import Delta, Retrying
from harness.errors import HarnessError
from harness.llm.model import Listener
from harness.records.events import Failed, Purpose, Replied, Sent
from harness.records.manifest import Manifest
from harness.records.messages import ModelInfo, Reasoning, Reply, Request
from harness.tools.bench import Bench, count

LEAST_HIDDEN = 100  # tokens; with no other sign of reasoning, less may be only a difference between tokenizers


class ModelClient(Protocol):
    name: str

    async def info(self) -> ModelInfo: ...
    async def notices(self) -> list[str]: ...
    async def ready(self) -> None: ...
    async def stream(self, request: Request, listener: Listener) -> Reply: ...
    async def close(self) -> None: ...


class Exchange:
    """One request with its retries. Without a manifest it is a summary call, and nothing of it is streamed."""

    def __init__(
        self,
        bench: Bench,
        journal: EventLog,
        speaker: ModelClient,
        manifest: Manifest | None = None,
        on_sent: Callable[[], None] = lambda: None,
    ) -> None:
        self._bench, self._journal, self._speaker, self._manifest = bench, journal, speaker, manifest
        self._on_sent = on_sent
        self._purpose: Purpose = "step" if manifest else "summary"
        self._number = self._attempts = 0
        self._said: list[str] = []

    async def run(self, request: Request) -> Reply:
        """The reply as the model gave it. The log gets it masked."""
        try:
            reply = await self._speaker.stream(request, self)
        except HarnessError as error:
            self._fail(str(error))
            raise
        except BaseException:
            if self._manifest and "".join(self._said).strip():
                self._record(Reply("".join(self._said), finish="interrupted"))
            else:
                self._fail("interrupted")
            raise
        self._record(reply)
        return reply

    def sent(self, body: bytes) -> None:
        session, manifest = self._journal.session, self._manifest
        self._number, self._attempts = self._journal.memory.requests + 1, self._attempts + 1
        key, tokens = (session.put_manifest(manifest), manifest.tokens) if manifest else ("", (0, 0, 0, 0))
        event = Sent(
            self._number, self._purpose, self._speaker.name, session.put_request(body), key, tokens, self._attempts
        )
        self._journal.record(event)
        self._on_sent()

    def text(self, delta: str) -> None:
        self._said.append(delta)
        self._show("text", delta)

    def reasoning(self, delta: str) -> None:
        self._show("reasoning", delta)

    def retrying(self, reason: str, seconds: float) -> None:
        self._fail(reason)
        if self._manifest:
            self._journal.signal(Retrying(self._bench.clean(reason), time.time() + seconds))

    def _show(self, kind: Any, delta: str) -> None:
        if self._manifest:
            self._journal.signal(Delta(kind, delta))

    def _fail(self, reason: str) -> None:
        if self._number:
            self._journal.record(Failed(self._number, self._bench.clean(reason)))
        self._number, self._said = 0, []

    def _record(self, reply: Reply) -> None:
        bench = self._bench
        calls = tuple(
            replace(call, name=bench.clean(call.name), arguments=self._masked(call.arguments)) for call in reply.calls
        )
        reasoning = reply.reasoning
        if reasoning and (text := bench.clean(reasoning.text)) != reasoning.text:
            reasoning = Reasoning(text)  # its signed copy holds the secret too
        said = reply.text if reply.text.strip() else ""
        prose = bench.item("prose", said, said, "the model said it") if said and self._manifest else None
        masked = replace(reply, text=bench.clean(said), calls=calls, reasoning=reasoning)
        sizes = tuple(count(call.name) + count(call.arguments) for call in calls)
        thought = self._reasoning_tokens(masked, visible=count(said) + sum(sizes))
        self._journal.record(Replied(self._number, self._purpose, masked, prose, sizes, thought))

    def _reasoning_tokens(self, reply: Reply, visible: int) -> int:
        """Reasoning is often hidden, or only summarised, so the provider's figures count for more than its text."""
        scale = self._journal.memory.meter.scale
        unexplained = round(reply.usage.output / scale) - visible
        if not (reply.reasoning or reply.usage.reasoning or unexplained > max(LEAST_HIDDEN, visible)):
            return 0
        readable = count(reply.reasoning.text) if reply.reasoning else 0
        return max(unexplained, round(reply.usage.reasoning / scale), readable)

    def _masked(self, arguments: str) -> str:
        def masked(value: Any) -> Any:
            if isinstance(value, dict):
                return {masked(key): masked(each) for key, each in value.items()}
            if isinstance(value, list):
                return list(map(masked, value))
            return self._bench.clean(value) if isinstance(value, str) else value

        given = msgspec.json.decode(arguments)
        return arguments if (safe := masked(given)) == given else msgspec.json.encode(safe).decode()
