"""Jobs end with harness. The user is told as it quits, and the model when the session goes on."""

from harness.records.text import clip
from harness.session.runtime import Runtime
from harness.tools.command_report import JOB_NOTE

ENDED = "jobs that ended"  # the title of the notice to the model
COMMAND_CHARS = 60


def warn_of_stopping(runtime: Runtime) -> None:
    running = [job for job in runtime.project.processes.jobs() if job.running]
    if running:
        names = ", ".join(f"job {job.id} (`{clip(job.command, COMMAND_CHARS)}`)" for job in running)
        runtime.tell_user(f"Jobs end with harness, so this stops {names}.", "warning")


def tell_of_ended(runtime: Runtime, launched_at: float) -> None:
    """Reads the history, as a harness that was killed could record nothing."""
    numbers: list[str] = []
    memory = runtime.memory
    for tracked in sorted([*memory.items.values(), *memory.gone.values()], key=lambda tracked: tracked.order):
        if tracked.item.kind == "notice" and tracked.item.title == ENDED:
            numbers = []
        elif tracked.item.kind == "output" and tracked.time < launched_at:
            footer = tracked.item.text.rpartition("\n")[2]
            numbers += JOB_NOTE.findall(footer)
    if numbers:
        names = ", ".join(f"job {number}" for number in numbers)
        runtime.tell_model(ENDED, f"harness was restarted, so {names} ended; start again what you still need")
