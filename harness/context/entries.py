"""The summary's entries. Models only propose; what they may change is decided here."""

from dataclasses import dataclass
from typing import Literal

import msgspec
from msgspec.structs import replace

from harness.context import speech
from harness.context.memory import Memory
from harness.context.tracked import TrackedItem
from harness.errors import HarnessError
from harness.records.items import SURE, Entry, EntryKind, Scope
from harness.records.text import clip

LONGEST_ENTRY = 400  # characters
LEAST_QUOTE = 6  # bytes; a shorter quote, such as "A.", must be a whole sentence
MOST_PATHS = 20
UNSURE = SURE - 0.1
PLAIN_MARKS = str.maketrans("‘’“”", "''\"\"")

Closing = Literal["done", "superseded", "rejected"]


class Proposal(msgspec.Struct):
    """A new entry (`kind` and `text`), or a new state for an old one (`id` and `state`)."""

    kind: EntryKind | None = None
    text: str = ""
    quote: str | None = None
    scope: Scope | None = None
    paths: list[str] | None = None
    confidence: float | None = None
    id: str | None = None
    state: Closing | None = None


@dataclass(frozen=True)
class Backing:
    """Words that the user really said."""

    message: TrackedItem
    quote: str


def typed_entry(memory: Memory, kind: EntryKind, text: str, paths: tuple[str, ...] = ()) -> Entry:
    """One that the user made with a command."""
    return Entry(memory.new_id("e"), kind, text, "user", memory.latest_message, priority=_priority(kind), paths=paths)


def vet(proposal: Proposal, memory: Memory) -> Entry:
    """The entry as it may be recorded. Raises when a model has no right to the change."""
    backing = find_backing(memory, proposal.quote or "")
    if proposal.id and proposal.state:
        return _closed(memory, proposal.id, proposal.state, backing)
    if proposal.kind and proposal.text.strip():
        return _added(memory, proposal.kind, proposal, backing)
    raise HarnessError("give `kind` and `text` for a new entry, or `id` and `state` to change one")


def find_backing(memory: Memory, quote: str) -> Backing | None:
    """The latest message in which the user said `quote` themselves.

    The quote grows to whole sentences, so that a model cannot leave off their "not".
    """
    wanted = _plain(quote)
    if not wanted:
        return None
    for message in reversed(memory.dialogue()):
        if message.kind == "message" and wanted in _plain(speech.spoken(message.item.text)):
            whole = _sentences_around(wanted, speech.sentences(speech.spoken(message.item.text)))
            if len(wanted.encode()) >= LEAST_QUOTE or _plain(whole).rstrip(".!。！") == wanted.rstrip(".!。！"):
                return Backing(message, whole if len(whole) <= LONGEST_ENTRY else clip(quote, LONGEST_ENTRY))
    return None


def _plain(text: str) -> str:
    """Without the differences that creep in when a model copies words: case, spacing and curly marks."""
    return "".join(text.translate(PLAIN_MARKS).casefold().split())


def _sentences_around(wanted: str, sentences: list[str]) -> str:
    plain = [_plain(sentence) for sentence in sentences]
    if wanted in plain:
        return sentences[plain.index(wanted)]
    start = "".join(plain).find(wanted)
    end = start + len(wanted)
    touched = []
    position = 0
    for sentence, plain_sentence in zip(sentences, plain, strict=True):
        if position < end and position + len(plain_sentence) > start:
            touched.append(sentence)
        position += len(plain_sentence)
    return " ".join(touched)


def _priority(kind: EntryKind) -> Literal["high", "normal"]:
    return "normal" if kind == "open" else "high"


def _added(memory: Memory, kind: EntryKind, proposal: Proposal, backing: Backing | None) -> Entry:
    text = clip(proposal.text, LONGEST_ENTRY)
    paths: tuple[str, ...] = ()
    if kind == "prohibition" and proposal.paths:
        paths = tuple(path.strip() for path in proposal.paths[:MOST_PATHS] if path.strip())
    for twin in memory.active_entries():
        if twin.kind == kind and _plain(twin.text) == _plain(text):
            return replace(twin, paths=twin.paths or paths)
    usual_scope: Scope = "task" if kind in ("goal", "open") else "session"
    confidence = 1.0 if proposal.confidence is None else min(max(proposal.confidence, 0), 1)
    entry = Entry(
        memory.new_id("e"),
        kind,
        text,
        "model",
        source=memory.latest_message,
        confidence=confidence,
        paths=paths,
        scope=proposal.scope or usual_scope,
        is_statement=True,
    )
    if backing:
        return replace(entry, author="user", source=backing.message.id, quote=backing.quote, priority=_priority(kind))
    claims_the_user = bool(proposal.quote) or kind in ("goal", "prohibition")
    if claims_the_user:
        return replace(entry, confidence=min(confidence, UNSURE))
    return entry


def _closed(memory: Memory, id: str, state: Closing, backing: Backing | None) -> Entry:
    entry = memory.entries.get(id)
    if entry is None or not entry.is_active:
        raise HarnessError(f"there is no active entry {id}")
    if entry.enforced:
        raise HarnessError(f"{id} is enforced, and only the user can lift it")
    is_work = entry.kind in ("goal", "open")
    if entry.author == "user" and not (is_work and state == "done"):
        origin = memory.find(entry.source)
        if backing is None or (origin and backing.message.order <= origin.order):
            raise HarnessError(f"{id} is the user's: changing it takes a `quote` from a later message of theirs")
    if state == "done" and not is_work:
        state = "superseded"
    return replace(entry, state=state, in_hand=False, successor=backing.message.id if backing else "")


def ending_with_task(memory: Memory, by_user: bool) -> list[Entry]:
    """The entries of tasks that are over, as they are once they have ended."""
    ended = []
    for entry in memory.entries.values():
        source = memory.find(entry.source)
        is_over = source is None or source.task < memory.task
        # A model may take a side question for a new task, and that must not cost the checklist.
        is_spared = entry.enforced or (entry.kind == "open" and not by_user)
        is_ticked_off = entry.kind == "open" and entry.state == "done"
        if is_over and (is_ticked_off or (entry.is_active and entry.scope == "task" and not is_spared)):
            ended.append(replace(entry, state="ended", in_hand=False))
    return ended
