"""Runs tool calls, and turns whatever happens into a result that the model can read."""

import asyncio
from collections.abc import Awaitable, Callable

from harness.agent.journal import EventLog
from harness.agent.protocol import Output
from harness.context import trimming
from harness.errors import HarnessError
from harness.records.events import ToolFinished, ToolStarted
from harness.records.items import Item
from harness.records.marks import marker
from harness.records.messages import ToolCall
from harness.records.text import clip
from harness.store.session import StoreError
from harness.tools import file_sync
from harness.tools.bench import Bench, Call, Refused, count
from harness.tools.registry import tools_for
from harness.tools.tool import Result

# Tokens of output that arrive whole: of a command run for its effect, and of one run for its text.
ALLOWANCE = {"log": 1500, "text": 3000}
UNMANAGED_ALLOWANCE = 12_000  # what agents that only append let through
UNKNOWN = "Stopped while this ran, so its outcome is unknown. Check before you repeat it."


class Calls:
    def __init__(self, bench: Bench, journal: EventLog) -> None:
        self._bench, self._journal = bench, journal
        self.user_said: list[str] = []  # with refusals

    async def run(self, call: ToolCall) -> ToolFinished:
        tools = tools_for(self._bench.settings)
        try:
            if call.fault:
                raise HarnessError(f"Not run: {call.fault}")
            if call.name not in tools:
                raise HarnessError(f"There is no tool {call.name!r}. The tools are {', '.join(tools)}.")
            tool = tools[call.name]
            arguments = tool.parse(call.arguments)
        except HarnessError as error:
            return self._finish(call.id, call.name, "", Result(str(error), clip(str(error), 80), "failed"))
        return await self.attempt(call.id, call.name, tool.subject(arguments), lambda run: tool.run(run, arguments))

    async def attempt(
        self, id: str, name: str, subject: str, action: Callable[[Call], Awaitable[Result]]
    ) -> ToolFinished:
        """An `id` that no reply holds is a call of the user's or ours."""
        subject, begun, output = self._bench.clean(subject)[:2000], False, ""

        def begin() -> None:
            nonlocal begun
            if not begun:
                begun = True
                self._journal.record(ToolStarted(id, name, subject))

        def on_output(text: str) -> None:
            nonlocal output
            output = (output + text)[-20_000:]
            self._journal.signal(Output(id, text))

        try:
            result = await action(Call(self._bench, begin, on_output))
        except Refused as refusal:
            result = Result(str(refusal), refusal.in_short, "refused")
            self.user_said += filter(None, [refusal.user_said])
        except StoreError:
            raise
        except (HarnessError, OSError) as error:
            result = Result(str(error), clip(str(error).replace(f"{self._bench.root}/", ""), 80), "failed")
        except asyncio.CancelledError:
            note = "The user interrupted this; it may have had effects." if begun else "Not run: the user interrupted."
            self._finish(id, name, subject, Result(output, "", "interrupted", trimming="log", footer=marker(note)))
            raise
        return self._finish(id, name, subject, result)

    def abandon(self) -> None:
        """Answers the calls that an interrupt or a crash left open."""
        memory = self._bench.memory
        for id, (call, _) in list(memory.open_calls.items()):
            if id in memory.started_calls:
                self._finish(id, call.name, memory.started_calls[id], Result(UNKNOWN, status="unknown"))
            else:
                self._finish(id, call.name, "", Result("Not run: the turn was stopped first.", status="interrupted"))

    def _finish(self, id: str, name: str, subject: str, result: Result) -> ToolFinished:
        bench = self._bench
        subject = bench.clean(result.subject) or subject
        if result.span:
            reason = "the model changed it" if result.changed else "the model read it"
            item, whole = bench.item("code", str(result.span), result.text, reason, span=result.span), 0
        else:
            item, whole = self._output(name, subject, result)
        summary, changed = bench.clean(result.summary), {bench.clean(path): n for path, n in result.changed.items()}
        written = tuple(
            bench.item("code", str(span), "", "the model's command changed it", span=span) for span in result.written
        )
        event = ToolFinished(
            id,
            bench.clean(name),
            subject,
            item,
            result.status,
            summary,
            result.diff,
            changed,
            whole,
            result.base,
            written,
            result.ran_tests,
            result.ends_task,
        )
        self._journal.record(event)
        return event

    def _output(self, name: str, subject: str, result: Result) -> tuple[Item, int]:
        bench = self._bench
        id, whole = bench.memory.new_id("r"), bench.clean(result.text)
        text, window = whole, bench.memory.info.window if bench.memory.info else 32_000
        if result.trimming != "none":
            allowance = min(ALLOWANCE[result.trimming], window // 8) if bench.managed else UNMANAGED_ALLOWANCE
            text = trimming.trim(whole, id, allowance, count, is_log=result.trimming == "log" and bench.managed)
        original = bench.log.session.put_text(whole) if text != whole else ""
        untrimmed = min(count(whole[: UNMANAGED_ALLOWANCE * 4]), UNMANAGED_ALLOWANCE) if original else 0
        quotes = file_sync.quotes_in(bench, subject, text)
        text = "\n".join(filter(None, [text, result.footer]))
        details = {"original": original, "quotes": quotes, "failure": result.failure}
        return bench.item("output", subject or name, text, f"the result of {name}", id, **details), untrimmed
