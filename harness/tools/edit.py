"""Replaces one piece of a file's text."""

from functools import partial

from msgspec import Struct

from harness.tools import changing
from harness.tools.bench import Call
from harness.tools.tool import Result, Tool
from harness.workspace.files.edits import Conflict, plan_edit
from harness.workspace.files.paths import locate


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
    plan = partial(plan_edit, place.path, arguments.old_text, arguments.new_text, bench.secrets, arguments.replace_all)
    change = plan()
    try:
        return await changing.carry_out(call, place, change, arguments.new_text)
    except Conflict:  # the user saved meanwhile; the same edit may still fit their text
        again = plan()
        is_same = (again.added, again.removed, again.note) == (change.added, change.removed, change.note)
        return await changing.carry_out(call, place, again, arguments.new_text, approved=is_same)


EDIT = Tool(
    "edit",
    "Replace exact text that occurs once in a file.",
    Arguments,
    {"path": "string", "old_text": "string", "new_text": "string", "replace_all": "boolean"},
    lambda arguments: arguments.path,
    run,
)
