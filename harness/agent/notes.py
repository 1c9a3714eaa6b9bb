"""Changes to the summary and the task that the model or the user must hear of."""

from msgspec.structs import replace

from harness.config.settings import Mode
from harness.context import summary
from harness.context.entries import ending_with_task, typed_entry
from harness.records.events import Captured, EntrySet, TaskEnded, Told
from harness.records.items import SURE, Entry
from harness.records.marks import marker
from harness.tools.bench import Bench

PLAN_MODE = "Change anything while plan mode is on; read and propose"


def tell_model(bench: Bench, title: str, text: str) -> None:
    bench.log.record(Captured(bench.item("notice", title, marker(text), "the model had to be told")))


def tell_mode(bench: Bench, mode: Mode) -> None:
    """Only plan mode changes what the model should do. It is an entry, so that no repack can lose it."""
    entries = bench.memory.entries.values()
    entry = next((entry for entry in entries if entry.text == PLAN_MODE and entry.state == "active"), None)
    if mode == "plan" and not entry:
        note(bench, typed_entry(bench.memory, "prohibition", PLAN_MODE), typed=True)
    elif mode != "plan" and entry:
        note(bench, replace(entry, state="done"), typed=True)


def note(bench: Bench, entry: Entry, *, typed: bool = False) -> None:
    """`typed` says that the user made the change, so that no message in view tells the model of it."""
    earlier = bench.memory.entries.get(entry.id)
    bench.log.record(EntrySet(entry))
    is_doubtful = entry.state == "active" and entry.author == "user" and entry.confidence < SURE
    is_laid_out = bool(bench.memory.messages)  # before that, the first request lists the entries itself
    if is_laid_out and ((typed and entry.state != "retired") or is_doubtful):
        tell_model(bench, f"the user set {entry.id}", f"session note {summary.entry_line(entry)}")
    if entry.paths and not entry.enforced and entry.state == "active" and not (earlier and earlier.paths):
        paths = ", ".join(f"`{path}`" for path in entry.paths)
        bench.log.record(
            Told(f"This rule seems to cover {paths}, so changes there ask first. /enforce {entry.id} refuses them.")
        )


def forbid(bench: Bench, globs: tuple[str, ...], text: str = "") -> None:
    entries = bench.memory.entries.values()
    if not any(entry.paths == globs and entry.enforced and entry.state == "active" for entry in entries):
        text = text or f"Change {', '.join(globs)}"
        entry = typed_entry(bench.memory, "prohibition", text, globs)
        note(bench, replace(entry, enforced=True), typed=True)


def end_task(bench: Bench, reason: str, *, before: str = "", by_user: bool = False) -> None:
    bench.log.record(TaskEnded(reason, before))
    for entry in ending_with_task(bench.memory, by_user):
        bench.log.record(EntrySet(entry))
