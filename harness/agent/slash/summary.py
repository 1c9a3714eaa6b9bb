"""The user's own entries, and the ends of tasks."""

import re
import shlex
from typing import TYPE_CHECKING

from msgspec.structs import replace

from harness.agent import notes
from harness.agent.protocol import Notice
from harness.agent.slash.command import command
from harness.context.entries import typed_entry
from harness.errors import HarnessError
from harness.records.items import Entry, EntryKind
from harness.tools.bench import Bench

if TYPE_CHECKING:
    from harness.agent.engine import Engine

PATH = re.compile(r"[\w*.][\w*./-]*[\w*/]", re.ASCII)


@command("goal TEXT", "Add a goal")
async def goal(engine: "Engine", text: str) -> None:
    _add(engine, "goal", text)


@command("decide TEXT", "Record a decision")
async def decide(engine: "Engine", text: str) -> None:
    _add(engine, "decision", text)


@command("todo TEXT", "Add an open item")
async def todo(engine: "Engine", text: str) -> None:
    _add(engine, "open", text)


@command("forbid TEXT|GLOB", "Add a prohibition; the tools enforce the paths that it names")
async def forbid(engine: "Engine", text: str) -> None:
    bench = engine.conversation.bench
    try:
        words = shlex.split(text)
    except ValueError:  # an apostrophe
        words = text.split()
    if _exists(bench, text):
        notes.forbid(bench, (text,))
    elif all(_is_path(bench, word) or (len(words) == 1 and word.isascii()) for word in words):
        notes.forbid(bench, tuple(words))
    elif paths := tuple(word for word in PATH.findall(text) if "*" in word or word[-1] == "/" or _exists(bench, word)):
        notes.forbid(bench, paths, text)
    else:
        _add(engine, "prohibition", text)


@command("enforce ID [GLOB...]", "Make the tools refuse a prohibition's paths")
async def enforce(engine: "Engine", arguments: str) -> None:
    id, *globs = arguments.split()
    entry = _entry(engine, id)
    if entry.kind != "prohibition" or not (paths := tuple(globs) or entry.paths):
        raise HarnessError(f"{id} is not a prohibition with paths. Name them: /enforce {id} GLOB")
    confirmed = replace(
        entry,
        paths=paths,
        enforced=True,
        scope="session",
        author="user",
        confidence=1.0,
        priority="high",
        state="active",
    )
    notes.note(engine.conversation.bench, confirmed, typed=True)


@command("amend ID TEXT", "Reword an entry")
async def amend(engine: "Engine", arguments: str) -> None:
    id, _, text = arguments.partition(" ")
    entry, bench = _entry(engine, id), engine.conversation.bench
    if not text.strip():
        raise HarnessError("Usage: /amend ID TEXT")
    if entry.quote:  # the old words stay in their message, so the model must see that they were overruled
        amended = replace(
            entry, id=bench.memory.new_id("e"), quote="", is_statement=True, source=bench.memory.latest_message
        )
        notes.note(bench, replace(entry, state="superseded", successor=amended.id), typed=True)
        entry = amended
    notes.note(bench, replace(entry, text=text.strip(), author="user", confidence=1.0), typed=True)


@command("done [ID]", "End the task, or mark an entry done", quiet=True)
async def done(engine: "Engine", id: str) -> None:
    if id:
        return notes.note(engine.conversation.bench, replace(_entry(engine, id), state="done"), typed=True)
    _end_task(engine)


@command("task [TEXT]", "End the task and start the next", quiet=True)
async def task(engine: "Engine", text: str) -> None:
    _end_task(engine)
    if text:
        engine.say(text)


def _end_task(engine: "Engine") -> None:
    notes.end_task(engine.conversation.bench, "you ended it", by_user=True)
    engine.signal(
        Notice(
            "Task ended. Its code and output leave with the next request; what was said, standing rules and pins stay."
        )
    )


def _add(engine: "Engine", kind: EntryKind, text: str) -> None:
    bench = engine.conversation.bench
    notes.note(bench, typed_entry(bench.memory, kind, text), typed=True)


def _entry(engine: "Engine", id: str) -> Entry:
    if (entry := engine.conversation.bench.memory.entries.get(id)) is None:
        raise HarnessError(f"There is no entry {id}. /context lists them.")
    return entry


def _is_path(bench: Bench, word: str) -> bool:
    return bool(re.search(r"[*/]|\w\.\w", word)) or _exists(bench, word)


def _exists(bench: Bench, name: str) -> bool:
    try:
        return (bench.root / name).exists()
    except (OSError, ValueError):
        return False
