"""Lets the model add to the session summary, or end the task."""

from typing import Literal, get_args

from msgspec import Struct

from harness.context import entries, session
from harness.records.events import EntrySet
from harness.tools.bench import Call
from harness.tools.tool import Result, Tool

Kind = Literal["goal", "decision", "prohibition", "open", "done", "superseded", "rejected", "task_done"]


class Arguments(Struct):
    kind: Kind
    text: str = ""
    quote: str = ""
    id: str = ""


async def run(call: Call, arguments: Arguments) -> Result:
    bench, kind, text = call.bench, arguments.kind, call.bench.clean(arguments.text)
    if kind == "task_done" or (kind == "done" and not arguments.id):
        bench.task_done = True
        return Result("The task ends with your next answer.")
    if kind in ("done", "superseded", "rejected"):
        proposal = entries.Proposal(id=arguments.id, state=kind, quote=arguments.quote)
    else:
        proposal = entries.Proposal(kind, text, arguments.quote)
    entry = entries.vet(proposal, bench.memory)
    bench.log.record(EntrySet(entry))
    return Result(session.entry_line(entry), entry.id)


NOTE = Tool(
    "note",
    "Add a lasting session note, close one by id, or end the task. `quote` is the user's exact words.",
    Arguments,
    {"kind": {"type": "string", "enum": list(get_args(Kind))}, "text": "string", "quote": "string", "id": "string"},
    lambda arguments: f"{arguments.kind} {arguments.id or arguments.text}".strip(),
    run,
)
