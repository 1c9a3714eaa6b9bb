"""Working memory, as the log so far leaves it. Applying the same events always gives the same requests."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from msgspec.structs import replace

from harness.context.tracked import TrackedItem
from harness.records import events as log
from harness.records.items import Entry, Item, Kind
from harness.records.marks import fenced, marker
from harness.records.messages import Message, ModelInfo, ToolCall, ToolSpec
from harness.records.text import clip

CHANGED = "the model changed it"
SCALE_STEP = 0.02  # a smaller correction would only rewrite every figure of the manifest
MESSAGE_TOKENS = 4  # what a provider adds around each message or call


@dataclass
class Memory:
    slots: dict[str, TrackedItem] = field(default_factory=dict)  # what the request holds
    gone: dict[str, TrackedItem] = field(default_factory=dict)
    entries: dict[str, Entry] = field(default_factory=dict)
    changed: dict[str, tuple[int, int]] = field(default_factory=dict)  # path -> lines added and removed
    undone: set[str] = field(default_factory=set)
    read_versions: dict[str, str] = field(default_factory=dict)  # path -> what the model last saw or wrote
    missing: set[str] = field(default_factory=set)  # files that were in view and are gone from the disk

    tools: tuple[ToolSpec, ...] = ()
    messages: list[Message] = field(default_factory=list)
    unsent: int = 0  # where the messages that no request has held begin
    pending: list[Item] = field(default_factory=list)  # goes at the end of the next request
    open_calls: dict[str, tuple[ToolCall, int]] = field(default_factory=dict)  # id -> the call and its tokens
    started: dict[str, str] = field(default_factory=dict)  # call -> its subject
    shares: dict[str, int] = field(default_factory=dict)  # tokens that belong to no item
    due: str = ""  # why the next request needs a repack

    info: ModelInfo | None = None
    told_window: int = 0
    scale: float = 1.0  # the provider's tokens for one of ours
    cost: float | None = None
    billed: int = 0  # tokens, in and out
    cached: float | None = None
    unmanaged: int = 0
    order: int = 0
    assembled: int = 0  # the order of the latest item in the latest request
    seen: int = 0  # the same, for the latest request that was answered
    assembled_tokens: int = 0
    last_request: float | None = None
    last_reply: str = ""
    replied_in_full: bool = True  # the latest reply called no tool
    step: int = 0
    turn: int = 0
    in_turn: bool = False
    outcome: log.Outcome = "done"
    task: int = 0
    serials: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, events: Iterable[log.Event]) -> "Memory":
        memory = cls()
        for event in events:
            memory.apply(event)
        return memory

    @property
    def tokens(self) -> int:
        return sum(slot.tokens for slot in self.slots.values()) + sum(self.shares.values())

    @property
    def latest_message(self) -> str:
        """Its id, or nothing before the first."""
        return next((id for id, slot in reversed(self.slots.items()) if slot.item.kind == "message"), "")

    def new_id(self, letter: str) -> str:
        self.serials[letter] = self.serials.get(letter, 0) + 1
        return f"{letter}{self.serials[letter]}"

    def find(self, id: str) -> TrackedItem | None:
        return self.slots.get(id) or self.gone.get(id)

    def of_kind(self, *kinds: Kind) -> Iterator[TrackedItem]:
        return (slot for slot in self.slots.values() if slot.item.kind in kinds)

    def is_seen(self, slot: TrackedItem) -> bool:
        return slot.order <= self.seen

    def ending(self) -> list[Message]:
        """The messages from `unsent` on, with what is pending. Some chat templates need roles to alternate."""
        ending = self.messages[self.unsent :]
        if not self.pending:
            return ending
        texts = [item.text for item in self.pending]
        images = tuple(image for item in self.pending for image in item.images)
        if ending and ending[-1].role == "user":
            last = ending.pop()
            texts, images = [last.text, *texts], last.images + images
        elif self.messages and self.messages[-1].role == "user":
            ending.append(Message("assistant", marker("no reply")))
        return [*ending, Message("user", "\n\n".join(texts), images=images)]

    def apply(self, event: log.Event) -> None:
        match event:
            case log.ModelChosen(info=info):
                if self.info and self.info.name != info.name:
                    self.due, self.scale = "the model changed", 1.0
                self.info, self.told_window = info, event.told_window
            case log.UserSaid():
                self.turn, self.in_turn = event.turn, True
                self._append(event.item, event.time)
            case log.Withdrawn():
                self._withdraw(self.slots[event.id])
            case log.Captured(item=item):
                if item.layer == 0 and item.id in self.slots:
                    self.due = f"{item.title} changed"
                self._append(item, event.time)
            case log.Assembled():
                self.messages[self.unsent :] = self.ending()
                self.unsent, self.pending = len(self.messages), []
                self.assembled, self.assembled_tokens = self.order, event.tokens
            case log.Sent():
                self.step = event.number
                if event.purpose == "step":
                    self.last_request = event.time
            case log.Replied():
                self.billed += (event.reply.usage.input or self.assembled_tokens) + event.reply.usage.output
                if event.reply.usage.cost is not None:
                    self.cost = (self.cost or 0) + event.reply.usage.cost
                if event.purpose == "step":
                    self._reply(event)
            case log.ToolStarted():
                self.started[event.call_id] = event.subject
            case log.ToolFinished():
                self._result(event)
            case log.FileChanged():
                self._file_changed(event)
            case log.Reverted():
                self.undone = self.undone - set(event.paths) if event.redo else self.undone | set(event.paths)
            case log.EntrySet(entry=entry):
                self.entries[entry.id] = entry
                self._note_id(entry.id)
                if entry.state == "retired":
                    self.due = f"you retired {entry.id}"
            case log.Marked():
                self._mark(event)
            case log.Used():
                for slot in map(self.slots.__getitem__, event.ids):
                    slot.used, slot.task = self.order, self.task
            case log.TaskEnded():
                self.task += 1
                if opener := self.slots.get(event.before):
                    for slot in (*self.slots.values(), *self.gone.values()):
                        slot.task = self.task if slot.order >= opener.order else slot.task
            case log.Extracted():
                for slot in filter(None, map(self.find, event.ids)):
                    slot.extracted = True
            case log.Repacked():
                self._repack(event)
            case log.TurnEnded():
                self.in_turn, self.outcome = False, event.outcome

    def _note_id(self, id: str) -> None:
        if id[1:].isdigit():
            self.serials[id[0]] = max(self.serials.get(id[0], 0), int(id[1:]))

    def _admit(self, item: Item, time: float, tokens: int) -> TrackedItem:
        self._note_id(item.id)
        self.order += 1
        if replaced := self.slots.pop(item.id, None):
            self._add_share(replaced.tokens)  # its text is in the request until the next repack
        self.gone.pop(item.id, None)
        slot = TrackedItem(item, self.order, time, self.task, self.order, tokens, item.span, dict(item.quotes))
        self.slots[item.id] = slot
        if item.span:
            self.missing.discard(item.span.path)
        return slot

    def _add_share(self, tokens: int) -> None:
        self.shares["frame"] = self.shares.get("frame", 0) + tokens

    def _append(self, item: Item, time: float) -> None:
        self._admit(item, time, item.tokens + MESSAGE_TOKENS)
        self.pending.append(item)
        if item.kind not in ("reference", "passage", "notice"):
            self.unmanaged += item.tokens + MESSAGE_TOKENS

    def _reply(self, event: log.Replied) -> None:
        reply, usage = event.reply, event.reply.usage
        if usage.input:
            self.cached = usage.cached / usage.input
            # Far outside this range, the server is not reporting the size of our request.
            ratio = usage.input / max(self.assembled_tokens, 1)
            if 0.5 < ratio < 2.5 and abs(ratio - self.scale) > SCALE_STEP:
                self.scale = max(1.0, ratio)
        if not (event.prose or reply.calls):
            return
        unseen = takewhile(lambda slot: slot.order > self.seen, reversed(self.slots.values()))
        for slot in reversed(list(unseen)):
            if slot.order <= self.assembled and slot.item.span and slot.item.reason != CHANGED:
                self.read_versions[slot.item.span.path] = slot.item.span.version
        self.seen, self.replied_in_full, self.last_reply = self.assembled, not reply.calls, ""
        self.messages.append(Message("assistant", reply.text, reply.calls, reasoning=reply.reasoning))
        self.open_calls = {call.id: (call, size) for call, size in zip(reply.calls, event.call_tokens, strict=True)}
        self.started = {}
        self._add_share(event.reasoning_tokens)
        self.unmanaged += event.reasoning_tokens
        if prose := event.prose:
            self._admit(prose, event.time, prose.tokens + MESSAGE_TOKENS).ends_turn = not reply.calls
            self.last_reply = prose.id
            self.unmanaged += prose.tokens + MESSAGE_TOKENS

    def _result(self, event: log.ToolFinished) -> None:
        item = event.item
        for path, (added, removed) in event.changed.items():
            before = self.changed.pop(path, (0, 0))
            self.undone.discard(path)
            self.changed[path] = (before[0] + added, before[1] + removed)
        if event.call_id in self.open_calls:
            around = self.open_calls.pop(event.call_id)[1] + 2 * MESSAGE_TOKENS
            self._admit(item, event.time, item.tokens + around)
            self.unmanaged += max(event.untrimmed_tokens, item.tokens) + around
            self.messages.append(Message("tool", item.text, call_id=event.call_id))
        else:
            who = "the user ran" if event.tool == "shell" else "the project's check ran"
            heading = f"{who}: {clip(event.subject, 300)}"
            self._append(item, event.time)
            self.slots[item.id].tokens += len(heading) // 2 + MESSAGE_TOKENS
            self.pending[-1] = replace(item, text=f"{marker(heading)}\n{fenced(item.text)}")
        slot = self.slots[item.id]
        outcome = event.summary or ("" if event.status == "ok" else event.status)
        subject = item.span if item.span and event.changed else clip(event.subject, 70)
        slot.stub = f"{event.tool} {subject}" + (f" → {outcome}" if outcome else "")
        slot.trimmed = bool(item.original)
        if item.span and event.changed:
            slot.verbatim, slot.change = False, "edited"
            if event.base in ("", self.read_versions.get(item.span.path)):
                self.read_versions[item.span.path] = item.span.version

    def _file_changed(self, event: log.FileChanged) -> None:
        for id, span in event.spans.items():
            self.slots[id].span = span
        for slot in map(self.slots.__getitem__, event.touched):
            slot.verbatim, slot.change = False, "refreshed" if event.notice else "edited"
            if quoted := slot.quotes.get(event.path):
                slot.lost += tuple(line for line in quoted if line in event.lost)
                slot.quotes[event.path] = {line: place for line, place in quoted.items() if line not in event.lost}
        if event.notice:
            self._append(event.notice, event.time)
        if event.needs_repack:
            self.due = f"a diff could not bring {event.path} up to date"
        elif not event.notice and any(item.id in event.touched for item in self.pending):
            self.due = f"{event.path} was edited before its text was sent"  # which would come after the edit
        (self.missing.add if event.missing else self.missing.discard)(event.path)

    def _mark(self, event: log.Marked) -> None:
        if restored := self.gone.pop(event.id, None):
            restored.gone, restored.tokens, restored.task = "", 0, self.task
            self.slots = dict(sorted({**self.slots, event.id: restored}.items(), key=lambda pair: pair[1].order))
            self.due = f"you restored {event.id}"
        elif event.mark == "dropped":
            self.due = f"you dropped {event.id}"
        self.slots[event.id].mark = event.mark

    def _withdraw(self, message: TrackedItem) -> None:
        for slot in self.slots.values():
            if slot.order >= message.order and slot.item.layer != 0 and not slot.held:
                slot.mark = "dropped"
        message.mark, self.due, self.replied_in_full = "dropped", "you took a message back", True
        replies = [slot for slot in self.of_kind("prose") if slot.order < message.order]
        self.last_reply = replies[-1].item.id if replies and replies[-1].ends_turn else ""

    def _repack(self, event: log.Repacked) -> None:
        for departure in event.left:
            slot = self.gone[departure.id] = self.slots.pop(departure.id)
            slot.gone = departure.why
        self.shares = {"tools": event.tool_tokens}
        for placed in event.placed:
            if placed.id in self.slots:
                slot = self.slots[placed.id]
                slot.tokens, slot.verbatim = placed.tokens, True
                slot.span, slot.trimmed = placed.span, placed.trimmed or bool(slot.item.original)
            else:
                self.shares[placed.id] = placed.tokens
        self._add_share(event.after - self.tokens)
        self.tools, self.messages = event.tools, list(event.messages)
        self.unsent, self.pending, self.due = 0, [], ""
