"""The user's own commands: `!` shows the output to the model, `!!` keeps it from the model and the log."""

import os
from collections.abc import Callable
from contextlib import suppress

from harness.agent.conversation import Conversation
from harness.agent.protocol import Draft, Notice, Output
from harness.errors import HarnessError
from harness.records.events import ToolFinished, ToolStarted
from harness.records.items import Item
from harness.records.output import ran_tests
from harness.store.session import StoreError
from harness.tools import bash
from harness.tools.bench import Call
from harness.tools.tool import Result

SECONDS = 3600
SHOWN_CHARACTERS = 100_000


async def run_shell(conversation: Conversation, line: str) -> None:
    bench, journal = conversation.bench, conversation.journal
    id, command = f"shell-{os.urandom(4).hex()}", line.removeprefix("!").removeprefix("!").strip()

    async def execute(on_output: Callable[[str], None]) -> Result:
        outcome = await bench.processes.run(command, seconds=SECONDS, sandbox=None, on_output=on_output)
        result = bash.report(outcome, is_log=True)
        result.ran_tests = ran_tests(command, outcome.output)
        return result

    async def logged(call: Call) -> Result:
        await call.commit()
        return await execute(call.on_output)

    if not command:
        journal.signal(Notice("Type a command after the !.", "error"))
    elif "\n" in command and not await conversation.questions.confirm("Run all these lines?", command, "bash"):
        journal.signal(Draft(line))  # a pasted log can start with "!" too
    elif not line.startswith("!!"):
        with suppress(StoreError):  # the journal has reported it
            await conversation.calls.attempt(id, "shell", command, logged)
    else:
        subject, result = bench.clean(command), Result("", status="interrupted")
        journal.signal(ToolStarted(id, "shell", subject))
        try:
            result = await execute(lambda text: journal.signal(Output(id, text)))
        except HarnessError as error:
            result = Result(str(error), status="failed")
        finally:
            item = Item("", "output", subject, result.text[-SHOWN_CHARACTERS:], 0, "kept from the model")
            journal.signal(ToolFinished(id, "shell", subject, item, result.status, result.summary))
