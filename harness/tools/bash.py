"""Runs a command: in the sandbox, between checkpoints, and with forbidden paths watched."""

import asyncio
import re
from functools import partial

from msgspec import Struct

from harness.errors import HarnessError
from harness.records.marks import MARKER
from harness.records.text import listed
from harness.secrets import MASK, is_secret_file
from harness.session import file_sync, needs
from harness.session.runtime import Runtime
from harness.tools import command_changes, command_report
from harness.tools.tool import Action, OnOutput, Result, Tool
from harness.workspace.checkpoints.guard import Guard
from harness.workspace.exec import sandbox
from harness.workspace.exec.processes import Outcome
from harness.workspace.files.naming import named_places

STOP_JOB = re.compile(r"kill (?:-\w+ )?%(\d+)")
LONGEST_SECONDS = 3600
OUR_SETTINGS = "./.harness/"  # the sandbox can protect it only if it exists
SANDBOX_NOTE = "the sandbox stops writes outside the project and to forbidden paths; do not evade it"


class BashArguments(Struct):
    command: str
    timeout: float = 0


async def plan(runtime: Runtime, arguments: BashArguments) -> Action:
    command = arguments.command
    if _is_job_control(command):
        return Action(needs.Nothing(), lambda _: _control_jobs(runtime, command.strip()))
    verdict = await runtime.approvals.judge(command)
    stand_in = MASK.search(command) or MARKER.search(command)
    if stand_in and not verdict.read_only:
        raise HarnessError(f"Not run: {stand_in[0][:80]} stands for text that you were not shown. Use `edit` near it.")
    seconds = min(arguments.timeout, LONGEST_SECONDS) if arguments.timeout > 0 else None
    run = _run_reading if verdict.read_only else run_watched
    return Action(needs.Running(command, verdict), partial(run, runtime, command, seconds))


async def only_reads(runtime: Runtime, arguments: BashArguments) -> bool:
    return not _is_job_control(arguments.command) and (await runtime.approvals.judge(arguments.command)).read_only


def _is_job_control(command: str) -> bool:
    """Each command has a shell of its own, so these two must be answered by us."""
    return command.strip() == "jobs" or bool(STOP_JOB.fullmatch(command.strip()))


async def _control_jobs(runtime: Runtime, command: str) -> Result:
    processes = runtime.project.processes
    stop = STOP_JOB.fullmatch(command)
    if not stop:
        return Result(command_report.job_list(processes))
    await processes.stop(int(stop[1]))
    return Result(f"Job {stop[1]} is stopped.")


async def _run_reading(runtime: Runtime, command: str, seconds: float | None, on_output: OnOutput) -> Result:
    outcome = await _start(runtime, command, seconds, await _sandbox(runtime), on_output)
    return command_report.of_reading(outcome)


async def run_watched(runtime: Runtime, command: str, seconds: float | None, on_output: OnOutput) -> Result:
    """For a command that may write."""
    approvals = runtime.approvals
    box = await _sandbox(runtime)
    guard = Guard(runtime.root, [*approvals.forbidden(), *approvals.doubted(), OUR_SETTINGS])
    notes = []
    await file_sync.sync(runtime)  # what has changed so far is not the command's doing
    await asyncio.to_thread(_before, runtime, guard)
    try:
        outcome = await _start(runtime, command, seconds, box, on_output)
        if box and sandbox.denied(outcome):
            if await approvals.may_leave_sandbox(command, outcome.output):
                outcome = await _start(runtime, command, seconds, None, on_output)
            else:
                notes.append(SANDBOX_NOTE)
    finally:
        notes += await _restore_forbidden(runtime, guard)
        changed = await asyncio.to_thread(_after, runtime, command)
        await file_sync.sync(runtime, "command")
    result = command_report.of_running(command, outcome, notes)
    result.could_write = True
    result.changed, result.written = await command_changes.examine(runtime, command, changed, result.ran_tests)
    runtime.retrieval.changed(set(changed))
    return result


async def _sandbox(runtime: Runtime) -> sandbox.Sandbox | None:
    permissions = runtime.settings.permissions
    if permissions.sandbox and (await sandbox.probe()).on:
        return sandbox.Sandbox(runtime.root, runtime.approvals.forbidden(), permissions.writable)
    return None


async def _start(
    runtime: Runtime, command: str, seconds: float | None, box: sandbox.Sandbox | None, on_output: OnOutput
) -> Outcome:
    limit = seconds or runtime.settings.limits.command_seconds
    return await runtime.project.processes.run(command, seconds=limit, sandbox=box, on_output=on_output)


def _before(runtime: Runtime, guard: Guard) -> None:
    runtime.checkpoints.before_command(runtime.memory.turn)
    guard.before()


def _after(runtime: Runtime, command: str) -> list[str]:
    changed = runtime.checkpoints.after_command(runtime.memory.turn, runtime.redact(command))
    if any(map(is_secret_file, [*changed, *named_places(command)])):
        runtime.project.secrets.refresh()  # it may have made some, and shown them
    return changed


async def _restore_forbidden(runtime: Runtime, guard: Guard) -> list[str]:
    """Returns a note for the model, if anything was put back."""
    paths = await asyncio.to_thread(guard.changed)
    if not paths:
        return []
    task = asyncio.current_task()
    is_interrupted = task and task.cancelling()
    if not is_interrupted and await runtime.approvals.may_keep_forbidden(paths):
        return []
    kept = await asyncio.to_thread(guard.put_back)
    what = f"changed forbidden paths, which were put back: {listed(paths, command_changes.LISTED_PATHS)}"
    too_large = await asyncio.to_thread(guard.changed)
    if too_large:
        what += f" (except {listed(too_large, command_changes.LISTED_PATHS)}, too large to have a copy)"
    runtime.tell_user(f"The command {what}. The other versions are in {kept}.", "warning")
    return [f"the command {what}"]


BASH = Tool(
    "bash",
    "Run a shell command, with no stdin. `timeout` is in seconds.",
    BashArguments,
    subject=lambda arguments: arguments.command,
    plan=plan,
    only_reads=only_reads,
    is_slow=True,
)
