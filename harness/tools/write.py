"""Creates a file, or replaces all of one."""

from msgspec import Struct

from harness.errors import HarnessError
from harness.session.needs import Writing
from harness.session.runtime import Runtime
from harness.tools import changing
from harness.tools.tool import Action, Tool
from harness.workspace.files.edits import plan_write
from harness.workspace.files.paths import Place, locate

FILE_CLOCK_LAG = 0.01  # seconds


class WriteArguments(Struct):
    path: str
    content: str


async def plan(runtime: Runtime, arguments: WriteArguments) -> Action:
    runtime.approvals.check_may_change(arguments.path)  # a refusal says more than any error below
    place = locate(runtime.root, arguments.path)
    change = plan_write(place.path, arguments.content, runtime.project.secrets)
    if change.before is not None and _changed_unseen(runtime, place):
        raise HarnessError(f"Not written: {place.name} changed since you saw it. Read it again, and keep that change.")
    changing.refuse_copied_markers(change, arguments.content)
    return Action(Writing(place, change), lambda _: changing.apply(runtime, place, change, arguments.content))


def _changed_unseen(runtime: Runtime, place: Place) -> bool:
    memory = runtime.memory
    version = memory.read_versions.get(place.name)
    if version:
        return version != runtime.snapshots.take(place.name).version
    # With no version to compare: has anyone else written it since output showed it, or since this reply began?
    known_at = (memory.last_request_time or 0) - FILE_CLOCK_LAG
    for tracked in memory.of_kind("output"):
        if place.name in tracked.item.quotes:
            known_at = tracked.time
    return place.path.stat().st_ctime > max(known_at, memory.last_command_time)


WRITE = Tool(
    "write",
    "Create or overwrite a file.",
    WriteArguments,
    subject=lambda arguments: arguments.path,
    plan=plan,
    only_reads=False,
)
