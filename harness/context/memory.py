"""Working memory, as the log so far leaves it. Applying the same events always gives the same requests."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from harness.context.meter import Meter
from harness.context.tracked import CallRecord, TrackedItem
from harness.records import events as log
from harness.records.items import Entry, Item, Kind
from harness.records.marks import fenced, marker
from harness.records.messages import Message, ModelInfo, ToolCall, ToolSpec
from harness.records.text import clip

MESSAGE_TOKENS = 4  # what a provider adds around each message or call


@dataclass
class Memory:
    """The fold of a session's events. Only `apply` changes it, apart from the ids that `new_id` hands out."""

    items: dict[str, TrackedItem] = field(default_factory=dict)  # what the request holds, oldest first
    gone: dict[str, TrackedItem] = field(default_factory=dict)  # in the order in which they left
    entries: dict[str, Entry] = field(default_factory=dict)

    changed: dict[str, tuple[int, int]] = field(default_factory=dict)  # path -> lines added and removed
    undone: set[str] = field(default_factory=set)
    read_versions: dict[str, str] = field(default_factory=dict)  # path -> what the model last saw or wrote
    missing: set[str] = field(default_factory=set)  # files that were in view and are gone from the disk
    last_test_run: TrackedItem | None = None

    # The next request is `tools`, `messages` and then `pending`.
    tools: tuple[ToolSpec, ...] = ()
    messages: list[Message] = field(default_factory=list)
    first_unsent: int = 0  # where the messages that no request has held begin
    pending: list[Item] = field(default_factory=list)
    shares: dict[str, int] = field(default_factory=dict)  # tokens that belong to no item
    repack_due: str = ""  # why the next request must be repacked
    carried_tokens: int = 0  # what a repack could have removed, summed over the requests since the last one
    task_was_closed: bool = False  # since the last request, by the user or by the model that worked on it

    open_calls: dict[str, tuple[ToolCall, int]] = field(default_factory=dict)  # id -> the call and its tokens
    started_calls: dict[str, str] = field(default_factory=dict)  # id -> its subject

    info: ModelInfo | None = None
    told_window: int = 0
    meter: Meter = field(default_factory=Meter)
    unmanaged_tokens: int = 0  # the request's size, had everything been appended
    assembled_tokens: int = 0
    last_request_time: float | None = None

    last_order: int = 0
    assembled_order: int = 0  # of the latest item in the latest request
    seen_order: int = 0  # the same, for the latest request that was answered
    requests: int = 0  # summary calls and retries too
    replies: int = 0  # the clock by which calls age
    turn: int = 0
    in_turn: bool = False
    awaits_first_reply: bool = False
    outcome: log.Outcome = "done"
    task: int = 0
    task_ends_with_turn: bool = False
    serials: dict[str, int] = field(default_factory=dict)  # an id's letter -> the highest number in use

    @classmethod
    def of(cls, events: Iterable[log.Event]) -> "Memory":
        memory = cls()
        for event in events:
            memory.apply(event)
        return memory

    @property
    def tokens(self) -> int:
        in_items = sum(tracked.tokens for tracked in self.items.values())
        return in_items + sum(self.shares.values()) + self.meter.reasoning

    @property
    def latest_message(self) -> str:
        """Its id, or nothing before the first."""
        return next((id for id, tracked in reversed(self.items.items()) if tracked.kind == "message"), "")

    def new_id(self, letter: str) -> str:
        self.serials[letter] = self.serials.get(letter, 0) + 1
        return f"{letter}{self.serials[letter]}"

    def find(self, id: str) -> TrackedItem | None:
        return self.items.get(id) or self.gone.get(id)

    def of_kind(self, *kinds: Kind) -> Iterator[TrackedItem]:
        return (tracked for tracked in self.items.values() if tracked.kind in kinds)

    def history(self) -> list[TrackedItem]:
        """All items, in the request or not, oldest first, except those that the user dropped."""
        known = (*self.items.values(), *self.gone.values())
        return sorted((tracked for tracked in known if not tracked.is_dropped), key=lambda tracked: tracked.order)

    def dialogue(self) -> list[TrackedItem]:
        return [tracked for tracked in self.history() if tracked.item.layer == 1]

    def active_entries(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.is_active]

    def is_seen(self, tracked: TrackedItem) -> bool:
        return tracked.order <= self.seen_order

    def idle_steps(self, tracked: TrackedItem) -> int:
        return self.replies - tracked.last_used

    def unsent_messages(self) -> list[Message]:
        """With what is pending as the last of them. Some chat templates need roles to alternate."""
        unsent = self.messages[self.first_unsent :]
        if not self.pending:
            return unsent
        texts = [item.text for item in self.pending]
        images = tuple(image for item in self.pending for image in item.images)
        if unsent and unsent[-1].role == "user":
            last = unsent.pop()
            texts.insert(0, last.text)
            images = last.images + images
        elif self.messages and self.messages[-1].role == "user":
            unsent.append(Message("assistant", marker("no reply")))
        return [*unsent, Message("user", "\n\n".join(texts), images=images)]

    def apply(self, event: log.Event) -> None:
        match event:
            case log.ModelChosen():
                self._model_chosen(event)
            case log.UserSaid():
                self.turn = event.turn
                self.in_turn = self.awaits_first_reply = True
                self._append(event.item, event.time)
            case log.Withdrawn():
                self._withdraw(self.items[event.id])
            case log.Captured():
                self._captured(event)
            case log.Assembled():
                self._assembled(event)
            case log.Sent():
                self.requests = event.number
                if event.purpose == "step":
                    self.last_request_time = event.time
            case log.Replied():
                self.meter.charge(event.reply.usage, self.assembled_tokens)
                if event.purpose == "step":
                    self._replied(event)
            case log.ToolStarted():
                self.started_calls[event.call_id] = event.subject
            case log.ToolFinished():
                self._tool_finished(event)
            case log.FileChanged():
                self._file_changed(event)
            case log.Reverted(redo=True):
                self.undone.difference_update(event.paths)
            case log.Reverted():
                self.undone.update(event.paths)
            case log.EntrySet(entry=entry):
                self.entries[entry.id] = entry
                self._note_id(entry.id)
                if entry.state == "retired":
                    self.repack_due = f"you retired {entry.id}"
            case log.Marked():
                self._marked(event)
            case log.Used():
                for id in event.ids:
                    self._use(self.items[id])
            case log.TaskEnded():
                self._task_ended(event)
            case log.Extracted():
                for tracked in filter(None, map(self.find, event.ids)):
                    tracked.summarised = True
            case log.Repacked():
                self._repacked(event)
            case log.TurnEnded():
                self.in_turn = self.task_ends_with_turn = False
                self.outcome = event.outcome

    def _note_id(self, id: str) -> None:
        letter, number = id[:1], id[1:]
        if number.isdigit():
            self.serials[letter] = max(self.serials.get(letter, 0), int(number))

    def _admit(self, item: Item, time: float, tokens: int) -> TrackedItem:
        self._note_id(item.id)
        self.last_order += 1
        replaced = self.items.pop(item.id, None)
        if replaced:
            self._add_to_frame(replaced.tokens)  # its text is in the request until the next repack
        self.gone.pop(item.id, None)
        tracked = TrackedItem(
            item, self.last_order, time, self.task, self.replies, tokens, item.span, dict(item.quotes)
        )
        self.items[item.id] = tracked
        if item.span:
            self.missing.discard(item.span.path)
        return tracked

    def _append(self, item: Item, time: float) -> TrackedItem:
        """Admits an item that goes into the next user message."""
        self.pending.append(item)
        if item.kind not in ("reference", "passage", "notice"):
            self.unmanaged_tokens += item.tokens + MESSAGE_TOKENS
        return self._admit(item, time, item.tokens + MESSAGE_TOKENS)

    def _add_to_frame(self, tokens: int) -> None:
        self.shares["frame"] = self.shares.get("frame", 0) + tokens

    def _use(self, tracked: TrackedItem) -> None:
        tracked.last_used = self.replies
        tracked.task = self.task

    def _bring_back(self, ids: list[str]) -> None:
        for id in ids:
            tracked = self.items[id] = self.gone.pop(id)
            tracked.gone = ""
            tracked.tokens = 0
        if ids:
            self.items = dict(sorted(self.items.items(), key=lambda pair: pair[1].order))

    def _model_chosen(self, event: log.ModelChosen) -> None:
        if self.info and self.info.name != event.info.name:
            self.repack_due = "the model changed"
            self.meter.scale = 1.0
        self.info = event.info
        self.told_window = event.told_window

    def _captured(self, event: log.Captured) -> None:
        item = event.item
        if item.layer == 0 and item.id in self.items:
            self.repack_due = f"{item.title} changed"
        tracked = self._append(item, event.time)
        if item.layer == 1:  # a hand-over from another session, where it was seen and summarised
            tracked.summarised = True
            self.seen_order = tracked.order

    def _assembled(self, event: log.Assembled) -> None:
        self.messages[self.first_unsent :] = self.unsent_messages()
        self.first_unsent = len(self.messages)
        self.pending = []
        self.assembled_order = self.last_order
        self.assembled_tokens = event.tokens
        self.carried_tokens += event.freeable
        self.task_was_closed = False

    def _replied(self, event: log.Replied) -> None:
        reply = event.reply
        self.meter.calibrate(reply.usage, self.assembled_tokens)
        if not (event.prose or reply.calls):
            return
        self._mark_seen()
        self.replies += 1
        self.messages.append(Message("assistant", reply.text, reply.calls, reasoning=reply.reasoning))
        self.open_calls = {call.id: (call, size) for call, size in zip(reply.calls, event.call_tokens, strict=True)}
        self.started_calls = {}
        if event.reasoning_tokens:
            self.meter.add_reasoning(event.reasoning_tokens)
            self.unmanaged_tokens += event.reasoning_tokens
        if event.prose:
            # Words beside nothing but a note are the answer: the model often adds only "Done" after them.
            is_answer = all(call.name == "note" for call in reply.calls)
            words = replace(event.prose, kind="reply" if is_answer else "prose")
            self._admit(words, event.time, words.tokens + MESSAGE_TOKENS).opens_turn = self.awaits_first_reply
            self.unmanaged_tokens += words.tokens + MESSAGE_TOKENS
        self.awaits_first_reply = False

    def _mark_seen(self) -> None:
        """The model has answered, so it has seen all that the latest request held."""
        for tracked in self.items.values():
            span = tracked.item.span
            if span and self.seen_order < tracked.order <= self.assembled_order and not tracked.is_own_change:
                self.read_versions[span.path] = span.version
        self.seen_order = self.assembled_order

    def _tool_finished(self, event: log.ToolFinished) -> None:
        self._count_changes(event.changed)
        if event.call_id in self.open_calls:
            tracked = self._answer_call(event)
        else:
            tracked = self._append_unasked_result(event)
        outcome = event.summary
        if not outcome and event.status != "ok":
            outcome = event.status
        tracked.call = CallRecord(event.tool, event.subject, outcome, tuple(event.changed))
        tracked.trimmed = bool(event.item.original)
        span = event.item.span
        if span and event.changed:
            self._note_own_change(tracked)
            if event.base in ("", self.read_versions.get(span.path)):
                self.read_versions[span.path] = span.version
        for item in event.written:
            self._note_own_change(self._admit(item, event.time, tokens=0))
        if event.ran_tests:
            self.last_test_run = tracked
        self.task_ends_with_turn |= event.ends_task

    def _count_changes(self, changed: dict[str, tuple[int, int]]) -> None:
        for path, (added, removed) in changed.items():
            added_before, removed_before = self.changed.pop(path, (0, 0))
            self.changed[path] = (added_before + added, removed_before + removed)
            self.undone.discard(path)
        if changed:
            for tracked in self.of_kind("code"):
                if tracked.span and tracked.span.path in changed:
                    self._use(tracked)

    def _note_own_change(self, tracked: TrackedItem) -> None:
        tracked.is_own_change = True
        tracked.verbatim = False
        tracked.change = "edited"

    def _answer_call(self, event: log.ToolFinished) -> TrackedItem:
        item = event.item
        _, call_tokens = self.open_calls.pop(event.call_id)
        around = call_tokens + 2 * MESSAGE_TOKENS
        self.unmanaged_tokens += max(event.untrimmed_tokens, item.tokens) + around
        self.messages.append(Message("tool", item.text, call_id=event.call_id))
        return self._admit(item, event.time, item.tokens + around)

    def _append_unasked_result(self, event: log.ToolFinished) -> TrackedItem:
        """The output of a command that the model did not call."""
        who = "the user ran" if event.tool == "shell" else "the project's check ran"
        heading = f"{who}: {clip(event.subject, 300)}"
        tracked = self._append(event.item, event.time)
        tracked.tokens += len(heading) // 2 + MESSAGE_TOKENS
        self.pending[-1] = replace(event.item, text=f"{marker(heading)}\n{fenced(event.item.text)}")
        return tracked

    def _file_changed(self, event: log.FileChanged) -> None:
        for id, span in event.spans.items():
            self.items[id].span = span
        for id in event.touched:
            tracked = self.items[id]
            tracked.verbatim = False
            tracked.change = "refreshed" if event.notice else "edited"
            quoted = tracked.quotes.get(event.path)
            if quoted:
                tracked.lost += tuple(line for line in quoted if line in event.lost)
                tracked.quotes[event.path] = {line: place for line, place in quoted.items() if line not in event.lost}
        if event.notice:
            self._append(event.notice, event.time)
        if event.needs_repack:
            self.repack_due = f"a diff could not bring {event.path} up to date"
        elif not event.notice and any(item.id in event.touched for item in self.pending):
            # Its old text would reach the model after the edit.
            self.repack_due = f"{event.path} was edited before its text was sent"
        if event.missing:
            self.missing.add(event.path)
        else:
            self.missing.discard(event.path)

    def _marked(self, event: log.Marked) -> None:
        if event.id in self.gone:
            self._bring_back([event.id])
            self._use(self.items[event.id])
            self.repack_due = f"you restored {event.id}"
        elif event.mark == "dropped":
            self.repack_due = f"you dropped {event.id}"
        self.items[event.id].mark = event.mark

    def _withdraw(self, message: TrackedItem) -> None:
        for tracked in (*self.items.values(), *self.gone.values()):
            if tracked.order > message.order and tracked.item.layer != 0 and not tracked.is_held:
                tracked.mark = "dropped"
        message.mark = "dropped"
        self.repack_due = "you took a message back"

    def _task_ended(self, event: log.TaskEnded) -> None:
        self.task += 1
        self.task_was_closed = not event.before
        opener = self.items.get(event.before)
        if opener:
            for tracked in (*self.items.values(), *self.gone.values()):
                if tracked.order >= opener.order or tracked.last_used > opener.last_used:
                    tracked.task = self.task

    def _repacked(self, event: log.Repacked) -> None:
        for departure in event.left:
            tracked = self.gone[departure.id] = self.items.pop(departure.id)
            tracked.gone = departure.why
            tracked.crowded_out = departure.for_room
        self._bring_back([placed.id for placed in event.placed if placed.id in self.gone])
        self.shares = {"tools": event.tool_tokens}
        for placed in event.placed:
            if placed.id in self.items:
                tracked = self.items[placed.id]
                tracked.tokens = placed.tokens
                tracked.span = placed.span
                tracked.verbatim = True
                tracked.trimmed = placed.trimmed or bool(tracked.item.original)
            else:
                self.shares[placed.id] = placed.tokens
        self.meter.forget_reasoning()
        self._add_to_frame(event.after - self.tokens)
        self.tools = event.tools
        self.messages = list(event.messages)
        self.first_unsent = self.carried_tokens = 0
        self.pending = []
        self.repack_due = ""
