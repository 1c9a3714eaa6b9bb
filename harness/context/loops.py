"""Notices a model that makes the same calls again and again, and gets the same results."""

import re

from harness.records.events import ToolFinished
from harness.records.messages import ToolCall

LONGEST_CYCLE = 3  # steps
WARN_AT = 3  # rounds of one cycle
STOP_AT = 6
VARIES = re.compile(
    r"\b\d+(?:\.\d+)? ?m?s\b|\b0x[0-9a-f]{6,}|\b\d\d:\d\d:\d\d[.,\d]*|\brecall r\d+"
)  # between equal runs
SLEEP = re.compile(r"\bsleep +(\d+)")
LONG_SLEEP = 5  # seconds
JOB_ID = re.compile(r"j\d+")


class Loops:
    def __init__(self) -> None:
        self._steps: list[int] = []  # a hash of each step's calls and results

    def rounds(self, calls: tuple[ToolCall, ...], results: list[ToolFinished], has_running_job: bool) -> int:
        """Adds a step. Returns how many times in a row its cycle has now been gone through."""
        if any(_is_waiting(result, has_running_job) for result in results):
            self._steps.clear()
            return 1
        asked = tuple((call.name, call.arguments) for call in calls)
        answered = tuple(VARIES.sub("", result.item.text) for result in results)
        self._steps.append(hash((asked, answered)))
        return max(self._repeats(length) for length in range(1, LONGEST_CYCLE + 1))

    def _repeats(self, length: int) -> int:
        recent = self._steps[-length * STOP_AT :]
        cycle = recent[-length:]
        rounds = 0
        while len(cycle) == length and recent[-length:] == cycle:
            rounds += 1
            del recent[-length:]
        return rounds


def _is_waiting(result: ToolFinished, has_running_job: bool) -> bool:
    """Looking at a job that runs, or sleeping in earnest before another look at something else."""
    if result.tool == "recall":
        return has_running_job and bool(JOB_ID.match(result.subject))
    if result.tool != "bash" or result.status == "refused":
        return False
    sleep = SLEEP.search(result.subject)
    if sleep:
        return has_running_job or len(sleep[1]) > 1 or int(sleep[1]) >= LONG_SLEEP
    return has_running_job and result.status == "ok" and not result.could_write
