"""Lets the model keep the session summary and its checklist, pin at the user's request, or end the task."""

import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from harness.context import entries, summary
from harness.errors import HarnessError
from harness.records.events import EntrySet
from harness.records.items import Entry
from harness.session import needs, pins
from harness.session.runtime import Runtime
from harness.tools.tool import Action, Result, Tool

Kind = Literal["open", "doing", "done", "decision", "goal", "prohibition", "superseded", "rejected", "pin", "task_done"]
LIST_MARK = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+(?:\[ \]\s*)?")
MOST_ITEMS = 30


class NoteArguments(Struct):
    kind: Kind
    text: str = ""
    quote: str = ""
    id: str = ""
    paths: list[str] = []


async def plan(runtime: Runtime, arguments: NoteArguments) -> Action:
    return Action(needs.Nothing(), lambda _: _note(runtime, arguments))


async def _note(runtime: Runtime, arguments: NoteArguments) -> Result:
    kind = arguments.kind
    text = runtime.redact(arguments.text)
    if kind == "task_done":
        return Result("The task ends with your next answer.", ends_task=True)
    if kind == "pin":
        paths = await pins.pin_for_user(runtime, text, arguments.quote)
        return Result(f"Pinned {', '.join(paths)}.")
    if kind == "open":
        for line in [line for line in text.splitlines() if line.strip()][:MOST_ITEMS] or [""]:
            _propose(runtime, entries.Proposal(kind, LIST_MARK.sub("", line), arguments.quote))
        return _checklist(runtime)
    if kind == "doing":
        _take_in_hand(runtime, arguments.id.strip())
        return _checklist(runtime)
    if kind in ("done", "superseded", "rejected"):
        ids = re.findall(r"\w+", arguments.id)
        if not ids:
            raise HarnessError(f"Give the `id` of the note that is {kind}.")
        return _report([_propose(runtime, entries.Proposal(id=id, state=kind, quote=arguments.quote)) for id in ids])
    return _report([_propose(runtime, entries.Proposal(kind, text, arguments.quote, paths=arguments.paths))])


def _propose(runtime: Runtime, proposal: entries.Proposal) -> Entry:
    entry = entries.vet(proposal, runtime.memory)
    if entry != runtime.memory.entries.get(entry.id):
        runtime.record(EntrySet(entry))
    return entry


def _report(noted: list[Entry]) -> Result:
    return Result("\n".join(map(summary.entry_line, noted)), " ".join(entry.id for entry in noted))


def _take_in_hand(runtime: Runtime, id: str) -> None:
    open_items = [entry for entry in runtime.memory.active_entries() if entry.kind == "open"]
    if id not in [entry.id for entry in open_items]:
        raise HarnessError(f"Give the `id` of an open item.\n{summary.checklist(runtime.memory)}".strip())
    for entry in open_items:
        if entry.in_hand != (entry.id == id):
            runtime.record(EntrySet(replace(entry, in_hand=entry.id == id)))


def _checklist(runtime: Runtime) -> Result:
    return Result(summary.checklist(runtime.memory), "the checklist")


NOTE = Tool(
    "note",
    "Keep lasting notes. `open` adds checklist items, one a line; `doing` and `done` take an id. `pin` keeps the path "
    "in `text` in view. To pin, or to overrule a note of the user's, `quote` their exact words.",
    NoteArguments,
    subject=lambda arguments: f"{arguments.kind} {arguments.id or arguments.text}".strip(),
    plan=plan,
    only_reads=False,
)
