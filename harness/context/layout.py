"""Writes a repack's messages. It holds no tool calls, so it is valid for every provider and binds no reasoning."""

import itertools
from dataclasses import dataclass, field

from harness.context import task
from harness.context.memory import Memory
from harness.context.tracked import TrackedItem
from harness.records.marks import Count, fenced, marker
from harness.records.messages import Message
from harness.records.text import clip

OPENING = marker("the session so far, repacked. `recall` returns what was cut, by id or by search")
CARRY_ON = marker("carry on with the task from here")
EARLIER_REPLIES = 3


@dataclass
class Contents:
    system: str = ""
    texts: dict[str, str] = field(default_factory=dict)  # item -> what is kept of it
    code: dict[str, set[int]] = field(default_factory=dict)  # path -> line numbers
    entries: list[str] = field(default_factory=list)
    changes: str = ""
    images: tuple[str, ...] = ()


def lay_out(memory: Memory, contents: Contents, files: task.Files, stub_room: int, count: Count) -> tuple[Message, ...]:
    texts = contents.texts
    stubs = _stubs(memory, contents, stub_room, count)
    slots = sorted(filter(None, map(memory.find, texts.keys() | stubs.keys())), key=lambda slot: slot.order)

    # Between turns, the last reply and what followed it are ordinary messages.
    reply = memory.slots[memory.last_reply] if memory.replied_in_full and memory.last_reply in texts else None
    fresh = [s for s in slots if memory.replied_in_full and not memory.is_seen(s) and s.item.id in texts and s != reply]
    past = [slot for slot in slots if slot is not reply and slot not in fresh]
    sections = {
        "Earlier tasks (the rules that the user gave in them still hold)": _timeline(
            [slot for slot in past if slot.task < memory.task], texts, stubs
        ),
        "Session notes": "\n".join(contents.entries),
        "Files changed in this session": contents.changes,
        "Code in view, as it is on disk now": _code(memory, contents, files),
        "The current task so far": _timeline([slot for slot in past if slot.task == memory.task], texts, stubs),
    }
    blocks = [f"## {title}\n{body}" for title, body in sections.items() if body]
    if past:
        blocks = [OPENING, *blocks, *([] if memory.replied_in_full else [CARRY_ON])]
    latest = [_passage(slot, texts[slot.item.id]) if slot.stub else texts[slot.item.id] for slot in fresh]
    turns = (
        [Message("user", "\n\n".join(blocks or [OPENING])), Message("assistant", texts[reply.item.id])] if reply else []
    )
    if closing := latest if reply else blocks + ["## The user's message"] * bool(blocks and latest) + latest:
        turns.append(Message("user", "\n\n".join(closing), images=contents.images))
    return Message("system", contents.system), *turns


def _stubs(memory: Memory, contents: Contents, room: int, count: Count) -> dict[str, str]:
    """A line for each of the task's latest calls whose result is not shown, and how earlier tasks ended."""
    known = sorted((*memory.slots.values(), *list(memory.gone.values())[-300:]), key=lambda slot: -slot.order)
    known = [slot for slot in known if slot.item.id not in contents.texts and slot.mark != "dropped"]
    lines: dict[str, str] = {}
    for slot in known:
        shown = slot.span and set(task.numbers(slot.span)) <= contents.code.get(slot.span.path, set())
        stub = slot.item.title if slot.item.kind == "notice" else slot.stub
        if not stub or slot.task < memory.task or (shown and slot.change != "edited" and memory.is_seen(slot)):
            continue
        fate = (
            " (under Code in view)"
            if shown
            else ""
            if memory.is_seen(slot)
            else " (no room; read it alone, or in parts)"
        )
        line = f"{slot.item.id} {stub}{fate}"
        if (room := room - count(line) - 1) < 0:
            break
        lines[slot.item.id] = line
    endings = {slot.task: slot for slot in reversed(known) if slot.ends_turn and slot.task < memory.task}
    if reply := memory.slots.get(memory.last_reply):
        endings.pop(reply.task, None)
    for number in sorted(endings)[-EARLIER_REPLIES:]:
        item = endings[number].item
        if (room := room - count(line := f"{item.id} you answered: {clip(item.text, 240)}")) >= 0:
            lines[item.id] = line
    return lines


def _timeline(slots: list[TrackedItem], texts: dict[str, str], stubs: dict[str, str]) -> str:
    parts: list[str] = []
    for is_stub, run in itertools.groupby(slots, key=lambda slot: slot.item.id in stubs):
        if is_stub:
            parts.append(marker("; ".join(stubs[slot.item.id] for slot in run)))
        else:
            parts += [_passage(slot, texts[slot.item.id]) for slot in run]
    return "\n".join(parts)


def _passage(slot: TrackedItem, text: str) -> str:
    if slot.item.kind == "message":
        return f"User ({slot.item.id}): {text.strip()}"
    if slot.item.kind == "prose":
        return f"You: {text.strip()}"
    return f"{marker(f'{slot.item.id} {slot.stub}')}\n{fenced(text)}" if slot.stub else text


def _code(memory: Memory, contents: Contents, files: task.Files) -> str:
    pins = [slot.span for slot in memory.of_kind("pin") if slot.held and slot.span]
    blocks = []
    for path, numbers in sorted(contents.code.items()):
        for first, last in task.runs(numbers):
            pinned = any(pin.path == path and first <= pin.first <= last for pin in pins)
            blocks.append(task.block(path, first, last, files[path], ", pinned by the user" * pinned))
    return "\n\n".join(blocks)
