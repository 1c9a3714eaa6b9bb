"""Chooses what a repack keeps: first what may never leave, then what the model has yet to see, then the most useful."""

from msgspec import json

from harness.context import session, system, task, transient
from harness.context.budget import Budget, expired
from harness.context.layout import Contents, lay_out
from harness.context.memory import MESSAGE_TOKENS, Memory
from harness.context.tracked import TrackedItem
from harness.errors import HarnessError
from harness.records.events import Departure, Placed, Repacked
from harness.records.items import Entry
from harness.records.marks import Count, marker, shortened
from harness.records.messages import ToolSpec
from harness.records.text import thousands

FRAME_TOKENS = 150  # headings, and the stubs that are always listed
LABEL_TOKENS = 12
IMAGE_TOKENS = 1600
FIRST_WORDS = 32  # tokens
REFILL = 0.4  # the share of the free room that a repack fills when the window forced it; the rest is room to work
NO_ROOM = "the window was full"


class TooLarge(HarnessError):
    """What may never be cut does not fit."""


def repack(
    memory: Memory,
    files: task.Files,
    tools: tuple[ToolSpec, ...],
    budget: Budget,
    count: Count,
    now: float,
    reason: str,
) -> Repacked:
    return _Packer(memory, files, tools, budget, count, now).pack(reason)


def tool_tokens(tools: tuple[ToolSpec, ...], count: Count) -> int:
    return count(json.format(json.encode(tools), indent=0).decode()) + MESSAGE_TOKENS


def room_for_result(memory: Memory, budget: Budget) -> int:
    """The largest result that a request could hold once all that can leave has left."""
    slots = memory.slots.values()
    fixed = sum(slot.tokens for slot in slots if slot.item.layer == 0 or slot.held) + memory.shares.get("tools", 0)
    words = min(sum(slot.tokens for slot in memory.of_kind("message")), budget.layers[1])
    return budget.limit - fixed - words - 3 * FRAME_TOKENS


class _Packer:
    def __init__(
        self, memory: Memory, files: task.Files, tools: tuple[ToolSpec, ...], budget: Budget, count: Count, now: float
    ) -> None:
        self.memory, self.files, self.tools, self.budget, self.count = memory, files, tools, budget, count
        self.leaving = expired(memory, budget, now)
        self.slots = [slot for id, slot in memory.slots.items() if id not in self.leaving]
        self.contents = Contents()
        self.sizes: dict[str, int] = {}
        self.tool_tokens = tool_tokens(tools, count)
        self.is_tight = memory.tokens - sum(memory.slots[id].tokens for id in self.leaving) > budget.limit * 0.8

    @property
    def used(self) -> int:
        return self.tool_tokens + FRAME_TOKENS + sum(self.sizes.values())

    def pack(self, reason: str) -> Repacked:
        self._what_never_leaves()
        self._what_is_unseen()
        self._what_is_useful()
        stub_room = min((self.budget.limit - self.used) // 30, 400) + FRAME_TOKENS // 3
        messages = lay_out(self.memory, self.contents, self.files, stub_room, self.count)
        sizes = (self.count(m.text) + MESSAGE_TOKENS + IMAGE_TOKENS * len(m.images) for m in messages)
        slots, texts = self.memory.slots, self.contents.texts
        placed = [
            Placed(id, size, slots[id].span, id in texts and texts[id] != slots[id].item.text)
            if id in slots
            else Placed(id, size)
            for id, size in self.sizes.items()
        ]
        left = [
            Departure(id, slot.item.title, slot.tokens, self.leaving.get(id, NO_ROOM))
            for id, slot in slots.items()
            if id not in self.sizes
        ]
        before, after = self.memory.tokens if self.memory.messages else 0, self.tool_tokens + sum(sizes)
        return Repacked(reason, self.tools, messages, tuple(placed), tuple(left), self.tool_tokens, before, after)

    def _what_never_leaves(self) -> None:
        rules = [slot.item for slot in self.slots if slot.item.layer == 0]
        self.contents.system = system.render(rules)
        self.sizes |= {item.id: item.tokens + 1 for item in rules}
        for slot in self.slots:
            if slot.held and slot.item.layer >= 2:
                self._take(slot, None)
        if changes := session.changes_line(self.memory):
            self.contents.changes, self.sizes["changes"] = changes, self.count(changes)
        self._user_words()
        if self.used > self.budget.limit:
            raise TooLarge(self._too_large())

    def _user_words(self) -> None:
        memory = self.memory
        messages = [slot for slot in self.slots if slot.item.kind == "message"]
        words = session.Words(memory, messages, self.count)
        images = {slot.item.id: slot.item.images for slot in messages if slot.task == memory.task or slot.held}

        def entries() -> list[tuple[Entry, str]]:
            return session.entry_lines(memory, "\n".join(words.texts.values()), self.budget.layers[1] // 2, self.count)

        room = self.budget.limit - self.used - sum(self.count(line) + 1 for _, line in entries())
        room -= IMAGE_TOKENS * sum(map(len, images.values()))
        for slot in filter(memory.is_seen, messages):
            if slot.task < memory.task or self.is_tight or words.tokens > self.budget.layers[1]:
                words.shed_bulk(slot)
        unseen = [slot for slot in messages if not memory.is_seen(slot)]
        if words.tokens > room * 0.8:
            for slot in unseen:
                words.shed_bulk(slot, keep=room // 3 // len(unseen))
        # Past its budget the layer is flagged. Sentences go only when they would leave no room to work.
        newest = sum(self.count(words.texts[slot.item.id]) for slot in unseen)
        words.shed_sentences(max(self.budget.layers[1], min(room // 2 + newest, room * 9 // 10)))
        for id, text in words.texts.items():
            self.contents.texts[id] = text
            self.contents.images += images.get(id, ())
            self.sizes[id] = self.count(text) + 6 + IMAGE_TOKENS * len(images.get(id, ()))
        for entry, line in entries():
            self.contents.entries.append(line)
            self.sizes[entry.id] = self.count(line) + 1

    def _what_is_unseen(self) -> None:
        memory, limit = self.memory, self.budget.limit
        prose = [slot for slot in self.slots if slot.item.kind == "prose"]
        unseen = [slot for slot in self.slots if slot.item.layer >= 2 and not memory.is_seen(slot)]
        if reply := next((slot for slot in prose if slot.item.id == memory.last_reply), None):
            self._take_some(reply, (limit - self.used) // 3)
        # The first words of a task often hold its plan.
        for slot in prose[:1]:
            self._take_some(slot, min(FIRST_WORDS * 4, (limit - self.used) // 8))
        for slot in sorted(unseen, key=lambda slot: slot.item.kind != "code"):
            if not self._take(slot, limit) and slot.item.layer == 3:
                self._take_some(slot, (limit - self.used) // 2)
        if (failure := transient.latest_failure(memory)) and failure.item.id not in self.leaving:
            self._take_some(failure, (limit - self.used) // (8 if self.is_tight else 2))
        for slot in reversed(prose):
            self._take_some(slot, min(FIRST_WORDS, (limit - self.used) // 8))

    def _what_is_useful(self) -> None:
        free = self.budget.limit - self.used
        ceiling = self.used + int(free * (REFILL if self.is_tight else 0.9))
        for slot in task.by_worth(self.memory):
            if slot.item.id not in self.leaving:
                self._take(slot, ceiling)
        for kinds in (("prose",), ("output",)):
            for slot in reversed(self.slots):
                if slot.item.kind in kinds:
                    self._take(slot, ceiling)
        self.leaving |= {slot.item.id: "a repack needs no notice" for slot in self.memory.of_kind("notice")}

    def _take(self, slot: TrackedItem, ceiling: int | None) -> bool:
        """Keeps all of the item, if the request then stays within `ceiling`."""
        id, span = slot.item.id, slot.span
        if slot.item.kind in ("code", "pin"):
            if id in self.sizes or span is None:
                return True
            held, lines = self.contents.code.get(span.path, set()), self.files.get(span.path, ())
            more = [number for number in task.numbers(span) if number not in held and number <= len(lines)]
            size = self.count("\n".join(lines[number - 1] for number in more))
            size += (self.count(span.path) + 2 * LABEL_TOKENS) * len(list(task.runs(more)))
        else:
            text = self._current_text(slot)
            size = self._size(slot, text)
        if ceiling is not None and self.used - self.sizes.get(id, 0) + size > ceiling:
            return False
        self.sizes[id] = size
        if span and slot.item.kind in ("code", "pin"):
            self.contents.code.setdefault(span.path, set()).update(more)
        else:
            self.contents.texts[id] = text
        return True

    def _take_some(self, slot: TrackedItem, tokens: int) -> None:
        """Keeps as much of the item as `tokens` hold, unless it is already kept."""
        id, text = slot.item.id, self._current_text(slot)
        if id in self.sizes or tokens < LABEL_TOKENS:
            return
        if slot.item.layer == 3 and self.count(text) > tokens:
            text = transient.trim(text, id, tokens, self.count, is_log=True)
        elif self.count(text) > tokens:
            text = shortened(text, tokens, self.count, id)
        if self.used + (size := self._size(slot, text)) <= self.budget.limit:
            self.contents.texts[id], self.sizes[id] = text, size

    def _size(self, slot: TrackedItem, text: str) -> int:
        return self.count(text) + (self.count(slot.stub) + LABEL_TOKENS if slot.stub else 4)

    def _current_text(self, slot: TrackedItem) -> str:
        text = slot.item.text
        for line in sorted(slot.lost, key=len, reverse=True):
            text = text.replace(line, marker("line since changed"))
        return text

    def _too_large(self) -> str:
        def name(id: str) -> str:
            slot = self.memory.slots.get(id)
            return f"{slot.item.title} ({id}, {thousands(self.sizes[id])})" if slot else id

        largest = sorted(self.sizes, key=self.sizes.__getitem__, reverse=True)[:6]
        return (
            f"Rules and pins alone take {thousands(self.used)} tokens, and a request to this model can hold "
            f"{thousands(self.budget.limit)}. Nothing was cut. The largest: {', '.join(map(name, largest))}. "
            "Use /unpin or /drop, or a model with a larger window."
        )
