"""The loop: prepare a request, stream the reply, run its calls, and again until the model has answered."""

import asyncio
import time
from typing import TYPE_CHECKING

from harness.agent.loop import citations
from harness.agent.loop.models import Exchange
from harness.agent.notes import end_task, tell_model
from harness.agent.protocol import Draft, Notice
from harness.context import assembly
from harness.context.repack import TooLarge
from harness.context.rereads import Rereads
from harness.context.timing import freeable_tokens, repack_reason
from harness.errors import HarnessError
from harness.llm.errors import Overflow, ReasoningRejected
from harness.records.events import Assembled, Outcome, ToolFinished, TurnEnded
from harness.records.items import Item
from harness.records.messages import Reply
from harness.records.text import dollars, thousands
from harness.tools import bash, file_sync
from harness.workspace.files.naming import named_places

if TYPE_CHECKING:
    from harness.agent.conversation import Conversation

MOST_RECOVERIES = 4  # from a refused request, in a row
MOST_NUDGES = 2  # after a reply that is empty or cut short, in a row


class LimitReached(HarnessError):
    pass


class Turn:
    def __init__(self, conversation: "Conversation") -> None:
        self._on, self._bench = conversation, conversation.bench
        self._memory = conversation.bench.memory
        self._steps = self._nudges = 0
        self._was_corrected = False
        self._rereads = Rereads(self._memory)

    async def run(self, message: Item) -> None:
        outcome: Outcome = "error"
        reason = ""
        try:
            await self._take_in(message)
            while await self._step():
                pass
            outcome = "done"
        except asyncio.CancelledError:
            outcome = "interrupted"
        except LimitReached as limit:
            outcome, reason = "limit", str(limit)
        except Exception as error:
            reason = self._on.explain(error)
            if isinstance(error, TooLarge) and message.tokens > self._bench.budget.limit // 2 and not self._steps:
                self._on.withdraw(message)
        self._on.calls.abandon()
        if self._memory.task_ends_with_turn and outcome == "done":
            end_task(self._bench, "the model finished it")
        self._on.journal.record(TurnEnded(outcome, reason))

    async def _take_in(self, message: Item) -> None:
        await self._on.intake.attach(message)
        await self._on.speaker.ready()  # the index has been building meanwhile
        await self._on.intake.retrieve(message)
        self._rereads = Rereads(self._memory)

    async def _step(self) -> bool:
        """Returns whether another follows."""
        while self._on.steering:
            text, typed = self._on.steering.pop(0)
            try:
                message = self._on.intake.accept(text, typed)
            except HarnessError as error:
                self._on.journal.signal(Notice(self._on.explain(error), "error"))
                self._on.journal.signal(Draft(typed or text))
            else:
                await self._take_in(message)
        self._check_limits()
        reply = await self._ask()
        self._steps += 1
        if not reply.calls:
            return self._needs_more(reply) or bool(self._on.steering)
        self._nudges = 0
        results = [await self._on.calls.run(call) for call in reply.calls]
        self._on.steering += [(text, "") for text in self._on.calls.user_said]
        self._on.calls.user_said.clear()
        for result in results:
            self._on.rules.touch(self._touched(result))
        check = self._bench.settings.check_command
        if check and any(result.diff for result in results):
            await self._on.calls.attempt(
                f"check-{self._memory.requests}", "check", check, lambda call: bash.execute(call, check)
            )
        self._check_progress(results)
        return True

    async def _ask(self) -> Reply:
        on, memory = self._on, self._memory
        reason = ""
        for recoveries in range(MOST_RECOVERIES + 1):
            on.rules.refresh()
            await file_sync.sync(self._bench)
            if reason := reason or repack_reason(memory, on.tool_specs, self._bench.budget, time.time()):
                await on.repack(reason)
            freeable = freeable_tokens(memory, self._bench.budget, time.time())
            on.journal.record(Assembled(memory.tokens, memory.unmanaged_tokens + memory.shares["tools"], freeable))
            manifest = assembly.manifest(memory, self._bench.budget, time.time())
            exchange = Exchange(self._bench, on.journal, on.speaker, manifest, on.summarise)
            if on.journal.failure:
                await on.journal.settle()
            try:
                return await exchange.run(assembly.request(memory))
            except (Overflow, ReasoningRejected) as error:
                if recoveries == MOST_RECOVERIES or (isinstance(error, Overflow) and not self._bench.managed):
                    raise
                if isinstance(error, Overflow):
                    on.learn_window(error.limit, manifest.total)
                reason = (
                    "the provider's window is smaller"
                    if isinstance(error, Overflow)
                    else "the provider rejected earlier reasoning"
                )
        raise AssertionError

    def _needs_more(self, reply: Reply) -> bool:
        if reply.finish == "refused":
            raise HarnessError("The provider declined to answer.")
        if reply.finish == "length" or not reply.text.strip():
            what = "cut short at the output limit" if reply.finish == "length" else "empty"
            self._nudges += 1
            if self._nudges > MOST_NUDGES:
                raise HarnessError(f"The model's reply was {what}, {self._nudges} times in a row.")
            tell_model(self._bench, f"a reply was {what}", f"error: your reply was {what}; go on, or give your answer")
            return True
        is_asked = citations.check_answer(self._bench, reply.text, may_correct=not self._was_corrected)
        self._was_corrected |= is_asked
        return is_asked

    def _touched(self, result: ToolFinished) -> list[str]:
        if result.item.span:
            return [result.item.span.path]
        return [*result.changed, *result.item.quotes, *named_places(result.subject if result.tool == "bash" else "")]

    def _check_limits(self) -> None:
        limits = self._bench.settings.limits
        if self._steps >= limits.steps:
            raise LimitReached(
                f"This turn has taken {self._steps} steps (limits.steps). {self._spend()} Say so to go on."
            )
        if limits.spend is not None and self._memory.meter.cost is not None and self._memory.meter.cost >= limits.spend:
            raise LimitReached(f"The spend limit of {dollars(limits.spend)} is reached (limits.spend). {self._spend()}")

    def _check_progress(self, results: list[ToolFinished]) -> None:
        if again := self._rereads.going_in_circles(results):
            raise LimitReached(
                f"The model keeps rereading code that does not fit together in the window: {', '.join(again[:8])}. "
                f"{self._spend()} Narrow the task, pin ranges, or use a larger window."
            )

    def _spend(self) -> str:
        cost = self._memory.meter.cost
        return f"Spent so far: {thousands(self._memory.meter.billed)} tokens" + (f", {dollars(cost)}." if cost else ".")
