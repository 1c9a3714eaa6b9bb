"""Runs a command: in the sandbox, between checkpoints, and with forbidden paths watched."""

import asyncio
import re
import time

from msgspec import Struct

from harness.context.trimming import reports_error
from harness.errors import HarnessError
from harness.records.events import Told
from harness.records.marks import MARKER, marker
from harness.records.output import ran_tests
from harness.records.text import listed
from harness.secrets import MASK, is_secret_file
from harness.tools import command_changes, file_sync
from harness.tools.bench import Bench, Call
from harness.tools.tool import Result, Tool
from harness.workspace.checkpoints.guard import Guard
from harness.workspace.exec import sandbox
from harness.workspace.exec.processes import Outcome
from harness.workspace.files.naming import named_places
from harness.workspace.shell_policy import judge

STOP_JOB = re.compile(r"kill (?:-\w+ )?%(\d+)")
LONGEST_SECONDS = 3600
LISTED_PATHS = 20
OUR_SETTINGS = "./.harness/"  # the sandbox can protect it only if it exists


class Arguments(Struct):
    command: str
    timeout: float = 0


async def run(call: Call, arguments: Arguments) -> Result:
    bench, command = call.bench, arguments.command
    if stop := STOP_JOB.fullmatch(command.strip()):
        await bench.processes.stop(int(stop[1]))
        return Result(f"Job {stop[1]} is stopped.")
    if command.strip() == "jobs":
        return Result(job_list(bench))
    if (stand_in := MASK.search(command) or MARKER.search(command)) and not judge(command, bench.root, ()).read_only:
        raise HarnessError(f"Not run: {stand_in[0][:80]} stands for text that you were not shown. Use `edit` near it.")
    verdict = await bench.gate.command(command)
    seconds = min(arguments.timeout, LONGEST_SECONDS) if arguments.timeout > 0 else None
    return await execute(call, command, seconds, read_only=verdict.read_only)


async def execute(call: Call, command: str, seconds: float | None = None, *, read_only: bool = False) -> Result:
    bench = call.bench
    permissions, forbidden = bench.settings.permissions, bench.gate.forbidden()
    is_boxed = permissions.sandbox and (await sandbox.probe()).on
    box = sandbox.Sandbox(bench.root, forbidden, permissions.writable) if is_boxed else None
    limit = seconds or bench.settings.limits.command_seconds

    async def attempt(within: sandbox.Sandbox | None) -> Outcome:
        return await bench.processes.run(command, seconds=limit, sandbox=within, on_output=call.on_output)

    await call.commit()
    if read_only:
        return report(await attempt(box), is_log=False)
    guard, notes = Guard(bench.root, [*forbidden, *bench.gate.doubted(), OUR_SETTINGS]), []
    await file_sync.sync(bench)  # what has changed so far is not the command's doing
    await asyncio.to_thread(_before, bench, guard)
    try:
        outcome = await attempt(box)
        if box and sandbox.denied(outcome):
            if await bench.gate.leaves_sandbox(command, outcome.output):
                outcome = await attempt(None)
            else:
                notes.append("the sandbox stops writes outside the project and to forbidden paths; do not evade it")
    finally:
        notes += await _hold_the_line(bench, guard)
        changed = await asyncio.to_thread(_after, bench, command)
    await file_sync.sync(bench, "command")
    result = report(outcome, is_log=True, notes=notes)
    result.ran_tests = ran_tests(command, outcome.output)
    before = {}
    if bench.managed and 0 < len(changed) <= command_changes.MOST_FILES:
        before = await asyncio.to_thread(bench.checkpoints.before_latest_command)
    if result.ran_tests:  # what else appears is a report or a cache
        before = {path: data for path, data in before.items() if data or path in command}
    changes = await command_changes.examine(bench, changed[:LISTED_PATHS], before)
    result.changed, result.written = changes.counts, changes.spans
    bench.library.changed(set(changed))
    return result


def report(outcome: Outcome, *, is_log: bool, notes: list[str] | None = None) -> Result:
    output = outcome.output.rstrip()
    errors = [line for line in output[-20_000:].split("\n") if reports_error(line)] if is_log else []
    summary = f"exit {outcome.status}" if outcome.status else ""
    if outcome.timed_out:
        summary = f"stopped after {outcome.seconds:.0f} s; give a longer `timeout`, or end the command with &"
    notes = [*filter(None, [summary]), *(notes or [])]
    if outcome.job:
        notes.append(
            f"job {outcome.job} is still running: recall j{outcome.job} reads it, `kill %{outcome.job}` stops it"
        )
    return Result(
        output or ("" if notes else "(no output)"),
        _in_short(outcome, errors),
        "failed" if summary else "ok",
        trimming="log" if is_log else "text",
        failure=bool(errors or (summary and output)),
        footer=marker("; ".join(notes)) if notes else "",
    )


def _in_short(outcome: Outcome, errors: list[str]) -> str:
    if outcome.timed_out:
        return "timed out"
    if tally := re.search(r"\b\d+ (?:failed|failing|errors?)\b", " ".join(errors[-3:])):
        return tally[0]
    if outcome.status:
        return f"exit {outcome.status}"
    return f"job {outcome.job}" if outcome.job else ""


def job_list(bench: Bench) -> str:
    lines = [f"{job.id}  {'running' if job.running else 'ended'}  {job.command}" for job in bench.processes.jobs()]
    return "\n".join(lines) or "No background jobs."


def _before(bench: Bench, guard: Guard) -> None:
    bench.checkpoints.before_command(bench.memory.turn)
    guard.before()


def _after(bench: Bench, command: str) -> list[str]:
    bench.last_command = time.time()
    changed = bench.checkpoints.after_command(bench.memory.turn, bench.clean(command))
    if any(map(is_secret_file, [*changed, *named_places(command)])):
        bench.secrets.refresh()  # it may have made some, and shown them
    return changed


async def _hold_the_line(bench: Bench, guard: Guard) -> list[str]:
    if not (paths := await asyncio.to_thread(guard.changed)):
        return []
    task = asyncio.current_task()
    if not (task and task.cancelling()) and await bench.gate.keeps_forbidden(paths):
        return []
    kept = await asyncio.to_thread(guard.put_back)
    what = f"changed forbidden paths, which were put back: {listed(paths, LISTED_PATHS)}"
    if too_large := await asyncio.to_thread(guard.changed):
        what += f" (except {listed(too_large, LISTED_PATHS)}, too large to have a copy)"
    bench.log.record(Told(bench.clean(f"The command {what}. The other versions are in {kept}."), "warning"))
    return [f"the command {what}"]


BASH = Tool(
    "bash",
    "Run a shell command, with no stdin. `timeout` is in seconds.",
    Arguments,
    {"command": "string", "timeout": "number"},
    lambda arguments: arguments.command,
    run,
)
