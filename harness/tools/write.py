"""Creates a file, or replaces all of one."""

from msgspec import Struct

from harness.errors import HarnessError
from harness.tools import changing
from harness.tools.bench import Call
from harness.tools.tool import Result, Tool
from harness.workspace.edits import plan_write
from harness.workspace.paths import locate


class Arguments(Struct):
    path: str
    content: str


async def run(call: Call, arguments: Arguments) -> Result:
    bench = call.bench
    bench.gate.check_path(arguments.path)
    place = locate(bench.root, arguments.path)
    change = plan_write(place.path, arguments.content, bench.secrets)
    read = bench.memory.read_versions.get(place.name)
    if read and change.before is not None and read != bench.snapshots.take(place.name).version:
        raise HarnessError(f"Not written: {place.name} changed since you read it. Read it again, and keep that change.")
    return await changing.carry_out(call, place, change, arguments.content)


WRITE = Tool(
    "write",
    "Create or overwrite a file.",
    Arguments,
    {"path": "string", "content": "string"},
    lambda arguments: arguments.path,
    run,
)
