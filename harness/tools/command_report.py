"""How a command's outcome reads to the model and to the user."""

import re

from harness.context.trimming import reports_error
from harness.records.marks import marker
from harness.records.output import ran_tests
from harness.tools.tool import Result
from harness.workspace.exec.processes import Outcome, Processes

ERRORS_WITHIN = 20_000  # characters of the end
FAILED_COUNT = re.compile(r"\b\d+ (?:failed|failing|errors?)\b")


def of_reading(outcome: Outcome) -> Result:
    """A command that is run for its text, in which the word "error" means nothing."""
    return _result(outcome, errors=[], notes=[])


def of_running(command: str, outcome: Outcome, notes: list[str]) -> Result:
    """A command that is run for its effect, so that its output is a log."""
    errors = [line for line in outcome.output.rstrip()[-ERRORS_WITHIN:].split("\n") if reports_error(line)]
    result = _result(outcome, errors, notes)
    result.trimming = "log"
    result.ran_tests = ran_tests(command, outcome.output)
    return result


def job_list(processes: Processes) -> str:
    lines = []
    for job in processes.jobs():
        state = "running" if job.running else "ended"
        lines.append(f"{job.id}  {state}  {job.command}")
    return "\n".join(lines) or "No background jobs."


def _result(outcome: Outcome, errors: list[str], notes: list[str]) -> Result:
    output = outcome.output.rstrip()
    result = Result(output, _in_short(outcome, errors), failure=bool(errors))
    if outcome.timed_out:
        notes = [f"stopped after {outcome.seconds:.0f} s; give a longer `timeout`, or end the command with &", *notes]
    elif outcome.status:
        notes = [f"exit {outcome.status}", *notes]
    if outcome.timed_out or outcome.status:
        result.status = "failed"
        result.failure = bool(output)
    if outcome.job:
        job = outcome.job
        notes = [*notes, f"job {job} is still running: recall j{job} reads it, `kill %{job}` stops it"]
    if notes:
        result.footer = marker("; ".join(notes))
    elif not output:
        result.text = "(no output)"
    return result


def _in_short(outcome: Outcome, errors: list[str]) -> str:
    if outcome.timed_out:
        return "timed out"
    failed_count = FAILED_COUNT.search(" ".join(errors[-3:]))
    if failed_count:
        return failed_count[0]
    if outcome.status:
        return f"exit {outcome.status}"
    if outcome.job:
        return f"job {outcome.job}"
    return ""
