"""Creates a file, or replaces all of one."""

from msgspec import Struct

from harness.errors import HarnessError
from harness.tools import changing
from harness.tools.bench import Bench, Call
from harness.tools.tool import Result, Tool
from harness.workspace.files.edits import plan_write
from harness.workspace.files.paths import Place, locate

FILE_CLOCK_LAG = 0.01  # seconds


class Arguments(Struct):
    path: str
    content: str


async def run(call: Call, arguments: Arguments) -> Result:
    bench = call.bench
    bench.gate.check_path(arguments.path)
    place = locate(bench.root, arguments.path)
    change = plan_write(place.path, arguments.content, bench.secrets)
    if change.before is not None and _changed_unseen(bench, place):
        raise HarnessError(f"Not written: {place.name} changed since you saw it. Read it again, and keep that change.")
    return await changing.carry_out(call, place, change, arguments.content)


def _changed_unseen(bench: Bench, place: Place) -> bool:
    memory = bench.memory
    if version := memory.read_versions.get(place.name):
        return version != bench.snapshots.take(place.name).version
    # With no version to compare: has anyone else written it since output showed it, or since this reply began?
    shown = [tracked.time for tracked in memory.of_kind("output") if place.name in tracked.item.quotes]
    since = max(shown[-1] if shown else (memory.last_request_time or 0) - FILE_CLOCK_LAG, bench.last_command)
    return place.path.stat().st_ctime > since


WRITE = Tool(
    "write",
    "Create or overwrite a file.",
    Arguments,
    {"path": "string", "content": "string"},
    lambda arguments: arguments.path,
    run,
)
