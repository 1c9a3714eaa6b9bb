"""Drives the real engine as a front end would, against the loopback provider or a quicker stand-in for it."""

import asyncio
import itertools
import json
from contextlib import asynccontextmanager

import msgspec

from harness.agent.engine import Engine
from harness.config import load_settings
from harness.records.events import Repacked, ToolFinished, TurnEnded
from harness.records.messages import ModelInfo, Reply, ToolCall
from harness.session.project import Launch
from harness.session.protocol import Answer, Closed, Notice, Question, Status, Submit
from tests.support.providers import say

_call_ids = itertools.count(1)


class Scripted:
    """A model in this process. It takes the provider's answers, or functions from a request to one."""

    name = "scripted"

    def __init__(self, *script, window=200_000, side="No notes.", **info):
        self.script, self.side, self._info = list(script), side, ModelInfo(self.name, window, **info)
        self.requests, self.side_requests = [], []

    @property
    def texts(self):
        return [text_of(request) for request in self.requests]

    async def info(self):
        return self._info

    async def warnings(self):
        return []

    async def ready(self):
        pass

    async def close(self):
        pass

    async def stream(self, request, listener):
        listener.sent(msgspec.json.encode(request))
        await asyncio.sleep(0)
        if not request.tools:
            self.side_requests.append(request)
            answer = self.side(request) if callable(self.side) else self.side
            return Reply(answer if isinstance(answer, str) else json.dumps(answer))
        self.requests.append(request)
        answer = self.script.pop(0) if self.script else say("Done.")
        answer = answer(request) if callable(answer) else answer
        answer = await answer if asyncio.iscoroutine(answer) else answer
        listener.text(answer.text)
        return Reply(answer.text, tuple(ToolCall(f"c{next(_call_ids)}", c.name, c.arguments) for c in answer.calls))


def text_of(request):
    return "\n".join(part for m in request.messages for part in (m.text, *(call.arguments for call in m.calls)))


class Driver:
    def __init__(self, engine):
        self.engine, self.seen, self.answers = engine, [], []
        self._events = engine.events()

    @property
    def memory(self):
        return self.engine.conversation.runtime.memory

    def all(self, kind):
        return [event for event in self.seen if isinstance(event, kind)]

    def last(self, kind):
        return self.all(kind)[-1]

    @property
    def results(self):
        return self.all(ToolFinished)

    @property
    def repacks(self):
        return [event for event in self.all(Repacked) if event.before]

    async def until(self, wanted):
        """Answers questions from `answers` on the way: a choice, (choice, text), or a function that gives one."""
        async with asyncio.timeout(60):
            while True:
                self.seen.append(event := await anext(self._events))
                if isinstance(event, Question) and self.answers:
                    answer = self.answers.pop(0)
                    answer = answer() if callable(answer) else answer
                    self.engine.send(Answer(event.id, *([answer] if isinstance(answer, str) else answer)))
                if isinstance(event, wanted) if isinstance(wanted, type) else wanted(event):
                    return event
                assert not isinstance(event, Closed), event
                assert not (isinstance(event, Notice | TurnEnded) and "A fault in harness" in str(event)), event

    async def idle(self):
        return await self.until(lambda event: isinstance(event, Status) and not (event.busy or self.engine.is_busy))

    async def send(self, text, *answers):
        """Returns the status once all that the line started is over."""
        self.answers += answers
        self.engine.send(Submit(text))
        await self.idle()
        await asyncio.sleep(0.03)
        while not self.engine._outbox.empty():
            await self.until(lambda _: True)
        return self.last(Status)


@asynccontextmanager
async def running(root, model, settings=None, **launch):
    """`model` is a `Scripted` or a `Provider`."""
    flags = dict(settings or {})
    if isinstance(model, Scripted):
        launch["client"] = lambda: model
    else:
        flags |= {"model": model.model, "api_base": model.api_base}
    engine = Engine(root, load_settings(root, flags), Launch(**{"yes": True, **launch}))
    task = asyncio.create_task(engine.run())
    try:
        await (driver := Driver(engine)).until(Status)
        yield driver
    finally:
        engine.send(Submit("/quit"))
        await task


def numbered(name, count):
    return "".join(f"{name}_{number} = compute('{name}', {number})\n" for number in range(1, count + 1))
