"""Turns the engine's events into blocks. A resumed session and a live one go through the same code."""

from collections.abc import Callable

from harness.agent.protocol import Delta, Notice, Output, Signal
from harness.frontend import describe
from harness.records.events import (
    EntrySet,
    Event,
    Failed,
    Repacked,
    Replied,
    Sent,
    Told,
    ToolFinished,
    ToolStarted,
    TurnEnded,
    UserSaid,
    Withdrawn,
)
from harness.records.messages import Reply
from harness.records.text import thousands
from harness.tui.conversation.blocks import Block, Call, Note, Prose, Said, Thought

CUT_SHORT = {"length": "The reply hit the model's output limit.", "refused": "The model refused to answer."}


class Transcript:
    def __init__(self, changed: Callable[[Block], None]) -> None:
        self.blocks: list[Block] = []
        self.expanded = False
        self.calls: dict[str, Call] = {}  # those that are running
        self._streams: dict[str, Block] = {}  # the reply in progress, by kind
        self._step = 0
        self._changed = changed

    def apply(self, event: Event | Signal) -> None:
        match event:
            case Delta(kind, text):
                self._stream(kind).extend(text)
            case Output(call_id, text) if call_id in self.calls:
                self.calls[call_id].extend(text)
                self._changed(self.calls[call_id])
            case UserSaid():
                self._add(Said(event.typed or event.item.text, id=event.item.id))
            case Sent(purpose="step"):
                self._step = event.number
            case Replied(purpose="step"):
                self._settle(event.reply)
            case Failed() if event.number == self._step:
                self._settle(Reply())
            case ToolStarted():
                self.calls[event.call_id] = self._call(event)
            case ToolFinished(tool="note", status="ok") if event.summary and event.call_id not in self.calls:
                pass  # the entry that it made has its own line
            case ToolFinished():
                call = self.calls.pop(event.call_id, None) or self._call(event)
                call.finish(event)
                self._changed(call)
            case Withdrawn():
                ids = [block.id if isinstance(block, Said) else None for block in self.blocks]
                del self.blocks[ids.index(event.id) if event.id in ids else len(ids) :]
            case Repacked():
                left = (f"{gone.title} ({thousands(gone.tokens)}): {gone.why}" for gone in event.left)
                self._note(describe.line(event), detail="\n".join(left))
            case TurnEnded():
                self._settle(Reply())
                self._note(describe.line(event), {"error": "error", "limit": "warning"}.get(event.outcome, "info"))
            case EntrySet(entry) if entry.quote and (entry.kind, entry.state) == ("goal", "active"):
                pass  # it would only repeat the message above
            case Notice(level="info"):
                self._note(describe.line(event), "answer")
            case Told() | Notice():
                self._note(describe.line(event), event.level)
            case _:
                self._note(describe.line(event))

    def expand(self, expanded: bool) -> None:
        self.expanded = expanded
        for block in self.blocks:
            block.open = expanded

    def last_reply(self) -> str:
        return next((block.text for block in reversed(self.blocks) if isinstance(block, Prose)), "")

    def _stream(self, kind: str) -> Block:
        if kind not in self._streams:
            self._streams[kind] = Prose("", live=True) if kind == "text" else Thought("", live=True)
            late = self._streams.get("text") if kind == "reasoning" else None
            if late and self.blocks[-1:] == [late]:  # reasoning that comes only with the whole reply still goes first
                self.blocks.pop()
                self._add(self._streams[kind])
                self._changed(late)
                self._add(late)
            else:
                self._add(self._streams[kind])
        if kind == "text" and (thought := self._streams.get("reasoning")) and thought.live:
            thought.live = False
            self._changed(thought)
        self._changed(self._streams[kind])
        return self._streams[kind]

    def _settle(self, reply: Reply) -> None:
        """The logged reply replaces what was streamed, in the same blocks, so that the view does not move."""
        for kind, text in (("reasoning", reply.reasoning.text if reply.reasoning else ""), ("text", reply.text)):
            if text.strip():
                block = self._stream(kind)
                if isinstance(block, Prose) and not text.startswith(block.text):
                    block.document = None
                block.text, block.live = text, False
            elif kind in self._streams and self._streams[kind] in self.blocks:
                self.blocks.remove(self._streams[kind])
        self._streams.clear()
        self._note(CUT_SHORT.get(reply.finish, ""), "warning")

    def _call(self, event: ToolStarted | ToolFinished) -> Call:
        call = Call("", tool=event.tool, subject=event.subject, live=True, open=event.tool == "shell")
        self._add(call)
        return call

    def _note(self, text: str, level: str = "info", detail: str = "") -> None:
        if text:
            self._add(Note(text, level, detail))

    def _add(self, block: Block) -> None:
        block.open |= self.expanded
        block.gap = bool(self.blocks) and not (block.COMPACT and self.blocks[-1].COMPACT)
        self.blocks.append(block)
