"""Has the summary model propose entries, in the background. Whatever it does, nothing is lost or held up."""

import asyncio
import time
from contextlib import suppress

import msgspec

from harness.agent.journal import EventLog
from harness.agent.loop.models import Exchange, ModelClient
from harness.agent.notes import end_task, note
from harness.context import entries, speech, topics
from harness.context.tracked import TrackedItem
from harness.errors import HarnessError
from harness.records.events import Extracted
from harness.records.marks import shortened
from harness.records.messages import Message, Request
from harness.tools.bench import Bench, count

PROMPT = """\
Keep a coding session's notes. Answer with JSON only: {"changes": [], "new_task": false}
To add what must be remembered: {"kind": "goal|decision|prohibition|open", "text", "quote", "paths": [], "confidence"}
To close a note: {"id", "state": "done|superseded|rejected", "quote"}
`quote` is the user's exact words, if they said it. Invent nothing.
`new_task`: the last user message starts unrelated work."""
LEAST_PROSE = 1000  # tokens of the model's words that are worth a call of their own
LEAST_MESSAGE = 16  # bytes; "ok" can wait for the next call
MOST_TOKENS = 6000
PATIENCE = 90  # seconds


class Proposals(msgspec.Struct):
    changes: list[msgspec.Raw] = []
    new_task: bool = False


class Summariser:
    def __init__(self, bench: Bench, journal: EventLog) -> None:
        self._bench, self._journal = bench, journal
        self._task: asyncio.Task[None] | None = None
        self._last_run = time.time()
        self._tried: set[str] = set()  # so that a failing model is not asked again at every step

    def consider(self, speaker: ModelClient) -> None:
        """Starts a call if the user has spoken, a repack has cut the model's words, or it is time."""
        if not self._bench.managed or (self._task and not self._task.done()):
            return
        memory = self._bench.memory
        recent = (*memory.slots.values(), *list(memory.gone.values())[-200:])
        unread = [slot for slot in recent if slot.item.kind in ("message", "prose") and not slot.extracted]
        unread = sorted((slot for slot in unread if slot.mark != "dropped"), key=lambda slot: slot.order)
        untried = [slot for slot in unread if slot.item.id not in self._tried]
        spoke = any(slot.item.kind == "message" and len(slot.item.text.encode()) > LEAST_MESSAGE for slot in untried)
        cut = [slot for slot in untried if slot.item.kind == "prose" and (slot.gone or slot.trimmed)]
        is_time = time.time() - self._last_run > self._bench.settings.context_mode.layers.session.ttl_seconds
        if is_time and unread:
            self._start(speaker, unread)
        elif spoke or sum(slot.item.tokens for slot in cut) >= LEAST_PROSE:
            self._start(speaker, [s for s in unread if s.item.kind == "message" or s.ends_turn or s in cut])

    async def finish(self, seconds: float) -> None:
        if self._task:
            await asyncio.wait([self._task], timeout=seconds)
            self._task.cancel()
            await asyncio.wait([self._task])

    def _start(self, speaker: ModelClient, slots: list[TrackedItem]) -> None:
        self._last_run = time.time()
        self._tried.update(slot.item.id for slot in slots)
        self._task = asyncio.create_task(self._extract(speaker, slots))

    async def _extract(self, speaker: ModelClient, slots: list[TrackedItem]) -> None:
        with suppress(HarnessError, TimeoutError):
            async with asyncio.timeout(PATIENCE):
                room = min(MOST_TOKENS, (await speaker.info()).window // 2, self._bench.budget.window // 2)
                request = Request(
                    (Message("system", PROMPT), Message("user", self._material(slots, room))), reused=False
                )
                reply = await Exchange(self._bench, self._journal, speaker).run(request)
            self._journal.record(Extracted(tuple(slot.item.id for slot in slots)))
            self._adopt(self._bench.clean(reply.text), slots)

    def _material(self, slots: list[TrackedItem], room: int) -> str:
        active = [entry for entry in self._bench.memory.entries.values() if entry.state == "active"]
        notes = [f"{e.id} {e.kind}: {e.text}" for e in sorted(active, key=lambda entry: entry.priority != "high")]
        listed = shortened("\n".join(notes), room // 3, count, "notes")
        room -= count(listed)
        said: dict[int, str] = {}
        for slot in sorted(slots, key=lambda slot: (slot.item.kind != "message", -slot.order)):
            is_user = slot.item.kind == "message"
            text = f"User: {speech.spoken(slot.item.text)}" if is_user else f"Assistant: {slot.item.text}"
            if room > 50:
                said[slot.order] = shortened(text, room if is_user else min(room, 300), count, slot.item.id)
                room -= count(said[slot.order])
        return "\n".join(["Notes:", listed, "", *(said[order] for order in sorted(said))])

    def _adopt(self, answer: str, slots: list[TrackedItem]) -> None:
        memory = self._bench.memory
        try:
            proposals = msgspec.json.decode(answer[answer.find("{") : answer.rfind("}") + 1], type=Proposals)
        except (msgspec.DecodeError, RecursionError):
            return
        latest = [slot for slot in memory.of_kind("message") if slot.task == memory.task][1:][-1:]
        if proposals.new_task and latest and latest[0] in slots and not topics.continues(latest[0].item.text):
            end_task(self._bench, "you turned to another task", latest[0].item.id)
        for raw in proposals.changes[: entries.MOST_FROM_A_MESSAGE]:
            with suppress(msgspec.DecodeError, HarnessError):
                entry = entries.vet(msgspec.json.decode(raw, type=entries.Proposal, strict=False), memory)
                if entry != memory.entries.get(entry.id):
                    note(self._bench, entry)
