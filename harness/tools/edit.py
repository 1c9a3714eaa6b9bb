"""Replaces one piece of a file's text."""

from msgspec import Struct

from harness.session.needs import Reading, Writing
from harness.session.runtime import Runtime
from harness.tools import changing
from harness.tools.tool import Action, OnOutput, Result, Tool
from harness.workspace.files.edits import Change, Conflict, plan_edit
from harness.workspace.files.paths import locate


class EditArguments(Struct):
    path: str
    old_text: str
    new_text: str
    replace_all: bool = False
    encoding: str = ""


async def plan(runtime: Runtime, arguments: EditArguments) -> Action:
    """Finding the text is an action of its own, because a failed match shows the nearest lines."""
    place = locate(runtime.root, arguments.path)

    def planned_change() -> Change:
        secrets = runtime.project.secrets
        old, new = arguments.old_text, arguments.new_text
        change = plan_edit(place.path, old, new, secrets, arguments.replace_all, arguments.encoding)
        changing.refuse_stand_ins(change, new)
        return change

    async def find(_: OnOutput) -> Action:
        change = planned_change()
        return Action(Writing(place, change), lambda _: apply_or_replan(change))

    async def apply_or_replan(change: Change) -> Result | Action:
        try:
            return await changing.apply(runtime, place, change, arguments.new_text)
        except Conflict:  # the user saved meanwhile; the same edit may still fit their text
            again = planned_change()
            is_same = (again.added, again.removed, again.note) == (change.added, change.removed, change.note)
            need = Writing(place, again, as_approved=is_same)
            return Action(need, lambda _: changing.apply(runtime, place, again, arguments.new_text))

    return Action(Reading(place, to_change=arguments.path), find)


EDIT = Tool(
    "edit",
    "Replace exact text that occurs once in a file.",
    EditArguments,
    subject=lambda arguments: arguments.path,
    plan=plan,
    only_reads=False,
)
