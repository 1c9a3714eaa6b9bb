"""The pieces of working memory."""

from typing import Literal, NamedTuple

from harness.records.messages import Record

Layer = Literal[0, 1, 2, 3]
LAYER_NAMES = ("System", "Session", "Task", "Transient")

Kind = Literal[
    "prompt",
    "rules",
    "environment",
    "message",  # the user's
    "reply",  # the model's answer to it
    "prose",  # a remark that the model made between its calls
    "pin",
    "code",
    "reference",
    "passage",
    "output",
    "notice",
]
LAYER_OF: dict[Kind, Layer] = {
    "prompt": 0,
    "rules": 0,
    "environment": 0,
    "message": 1,
    "reply": 1,
    "prose": 2,
    "pin": 2,
    "code": 2,
    "reference": 2,
    "passage": 2,
    "output": 3,
    "notice": 3,
}


class Span(Record, frozen=True):
    """Lines of one version of a file, counted from 1. It is empty when `last < first`."""

    path: str
    first: int
    last: int
    version: str  # the content key of the whole file
    whole: bool = False  # grows and shrinks with the file

    def __str__(self) -> str:
        return self.path if self.whole else f"{self.path}:{self.first}-{self.last}"


class Hunk(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int

    def touches(self, span: Span) -> bool:
        if self.old_start == self.old_end:
            return span.whole or span.first <= self.old_start < span.last
        return self.old_start < span.last and self.old_end >= span.first


Quotes = dict[str, tuple[int, int, int]]  # a line -> its index, and fingerprints of the lines before and after


class Item(Record, frozen=True):
    id: str  # m3 for the user's messages, s2 for L0, k7 for knowledge, r12 for the rest
    kind: Kind
    title: str
    text: str  # as the model gets it
    tokens: int
    reason: str  # why it is here
    span: Span | None = None
    original: str = ""  # the content key of the untrimmed text, when `text` is less
    score: float | None = None
    failure: bool = False
    quotes: dict[str, Quotes] = {}  # path -> lines of that file which `text` shows
    images: tuple[str, ...] = ()

    @property
    def layer(self) -> Layer:
        return LAYER_OF[self.kind]


EntryKind = Literal["goal", "decision", "prohibition", "open"]
EntryState = Literal["active", "done", "superseded", "rejected", "retired", "ended"]  # "ended": with its task
Scope = Literal["task", "session"]
ENTRY_LABELS: dict[EntryKind, str] = {"goal": "Goal", "decision": "Decided", "prohibition": "Rule", "open": "Open"}
SURE = 0.6  # below this confidence, the model is told to ask


class Entry(Record, frozen=True):
    """A line of the session summary."""

    id: str  # e4
    kind: EntryKind
    text: str
    author: Literal["user", "model"]  # "user" only when they typed it, or `quote` is in their own words
    source: str = ""  # the message that it came from or followed: only a later one can overrule it
    quote: str = ""
    priority: Literal["high", "normal"] = "normal"
    confidence: float = 1.0
    state: EntryState = "active"
    paths: tuple[str, ...] = ()
    enforced: bool = False  # the tools refuse `paths`; otherwise a change there asks
    successor: str = ""  # the message that overruled it
    scope: Scope = "session"
    in_hand: bool = False  # the open item that the model is working on
    is_statement: bool = False  # a prohibition that says its own "not"; any other only names what is forbidden
    is_plan_mode: bool = False  # it stands for the mode, and ends with it

    @property
    def is_active(self) -> bool:
        return self.state == "active"

    @property
    def label(self) -> str:
        if self.kind == "prohibition" and not self.is_statement:
            return "Banned"
        if self.in_hand and self.is_active:
            return "Doing"
        return ENTRY_LABELS[self.kind]
