"""Creates a file, or replaces all of one."""

from typing import Literal

from msgspec import Struct

from harness.errors import HarnessError
from harness.session.needs import Writing
from harness.session.runtime import Runtime
from harness.tools import changing, seen
from harness.tools.tool import Action, Tool
from harness.workspace.files.edits import plan_write
from harness.workspace.files.paths import Place, locate


class WriteArguments(Struct):
    path: str
    content: str
    encoding: str = ""
    line_endings: Literal["keep", "LF", "CRLF"] = "keep"


async def plan(runtime: Runtime, arguments: WriteArguments) -> Action:
    runtime.approvals.check_may_change(arguments.path)  # a refusal says more than any error below
    place = locate(runtime.root, arguments.path)
    endings = ""
    if arguments.line_endings != "keep":
        endings = arguments.line_endings
    change = plan_write(place.path, arguments.content, runtime.project.secrets, arguments.encoding, endings)
    if change.old_text.strip() and not seen.knows(runtime, place, change.old_text):
        raise HarnessError(f"Not written: {_why_unknown(runtime, place)}")
    changing.refuse_stand_ins(change, arguments.content)
    return Action(Writing(place, change), lambda _: changing.apply(runtime, place, change, arguments.content))


def _why_unknown(runtime: Runtime, place: Place) -> str:
    if place.name in runtime.memory.read_versions:
        return f"{place.name} changed since you saw it. Read it again, and keep that change."
    return f"{place.name} exists, and you have not seen what it holds now. Read it first."


WRITE = Tool(
    "write",
    "Create or overwrite a file.",
    WriteArguments,
    subject=lambda arguments: arguments.path,
    plan=plan,
    only_reads=False,
)
