"""Replaces one piece of a file's text."""

from msgspec import Struct

from harness.tools import changing
from harness.tools.bench import Call
from harness.tools.tool import Result, Tool
from harness.workspace.edits import plan_edit
from harness.workspace.paths import locate


class Arguments(Struct):
    path: str
    old_text: str
    new_text: str
    replace_all: bool = False


async def run(call: Call, arguments: Arguments) -> Result:
    bench = call.bench
    bench.gate.check_path(arguments.path)
    place = locate(bench.root, arguments.path)
    await bench.gate.read(place)  # a failed match shows the nearest lines
    change = plan_edit(place.path, arguments.old_text, arguments.new_text, bench.secrets, arguments.replace_all)
    return await changing.carry_out(call, place, change, arguments.new_text)


EDIT = Tool(
    "edit",
    "Replace exact text that occurs once in a file.",
    Arguments,
    {"path": "string", "old_text": "string", "new_text": "string", "replace_all": "boolean"},
    lambda arguments: arguments.path,
    run,
)
