"""The summary's entries. Models only propose; what they may change is decided here."""

import re
from collections.abc import Callable, Iterator
from typing import Literal

import msgspec
from msgspec.structs import replace

from harness.context import cues, speech, topics
from harness.context.memory import Memory
from harness.context.tracked import TrackedItem
from harness.errors import HarnessError
from harness.records.items import SURE, Entry, EntryKind, Item
from harness.records.text import clip

PATH = re.compile(r"[\w*.][\w*./-]*[\w*/]", re.ASCII)
TAKES_BACK = re.compile(
    r"\b(?:it|that|them|actually|after all|instead|never ?mind|no longer|earlier|rule)\b|它|那个|算了|改为|可以改",
    re.IGNORECASE,
)
LONGEST_ENTRY = 400
MOST_FROM_A_MESSAGE = 20


class Proposal(msgspec.Struct):
    """A new entry (`kind` and `text`), or a new state for an old one (`id` and `state`)."""

    kind: EntryKind | None = None
    text: str = ""
    quote: str | None = None
    paths: list[str] | None = None
    confidence: float = 0.8
    id: str | None = None
    state: Literal["done", "superseded", "rejected"] | None = None


def heard(message: Item, memory: Memory, exists: Callable[[str], bool]) -> Iterator[Entry]:
    """What can be told from the user's wording alone, with no model."""
    said = [sentence for sentence in speech.sentences(speech.spoken(message.text)) if len(sentence) <= LONGEST_ENTRY]
    found = [(kind, sentence) for sentence in said if (kind := cues.kind_of(sentence)) and sentence[-1] not in "?？"]
    if not any(entry.kind == "goal" and entry.state == "active" for entry in memory.entries.values()):
        wishes = (sentence for sentence in said if len(sentence.encode()) > 12 and not cues.kind_of(sentence))
        if wish := next(wishes, ""):
            found.insert(0, ("goal", wish))
    for kind, sentence in found[:MOST_FROM_A_MESSAGE]:
        if not _twin(memory, kind, sentence, sentence):
            paths = tuple(dict.fromkeys(filter(exists, PATH.findall(sentence)))) if kind == "prohibition" else ()
            yield new_entry(memory, kind, sentence, "user", source=message.id, quote=sentence, paths=paths)


def new_entry(
    memory: Memory,
    kind: EntryKind,
    text: str,
    author: Literal["user", "model"],
    *,
    source: str = "",
    quote: str = "",
    paths: tuple[str, ...] = (),
) -> Entry:
    priority: Literal["high", "normal"] = "high" if author == "user" and kind != "open" else "normal"
    return Entry(memory.new_id("e"), kind, text, author, source, quote, priority, paths=paths)


def vet(proposal: Proposal, memory: Memory) -> Entry:
    """The entry as it may be recorded. Raises when a model has no right to the change."""
    quote = (proposal.quote or "").strip()
    source = _source(memory, quote)
    if proposal.id and proposal.state:
        return _changed(memory, proposal.id, proposal.state, source, quote)
    text = clip(proposal.text, LONGEST_ENTRY)
    if not (proposal.kind and text):
        raise HarnessError("give `kind` and `text` for a new entry, or `id` and `state` to change one")
    paths = tuple(proposal.paths or ())[:20] if proposal.kind == "prohibition" else ()
    if twin := _twin(memory, proposal.kind, text, quote if source else ""):
        return twin if twin.paths or twin.state != "active" else replace(twin, paths=paths)
    if source:
        # A real quote must not lend its authority to an invented text, so the quoted sentence is the entry.
        sentences = speech.sentences(speech.spoken(source.item.text))
        quote = next((sentence for sentence in sentences if quote in sentence), quote)
        text = quote if len(quote) <= LONGEST_ENTRY else clip(quote, LONGEST_ENTRY)
        entry = new_entry(memory, proposal.kind, text, "user", source=source.item.id, quote=quote, paths=paths)
        return replace(entry, confidence=min(max(proposal.confidence, 0), 1))
    entry = new_entry(memory, proposal.kind, text, "model", paths=paths)
    claims_the_user = bool(quote) or proposal.kind in ("goal", "prohibition")
    return replace(entry, confidence=min(max(proposal.confidence, 0), SURE - 0.1 if claims_the_user else 1))


def _changed(
    memory: Memory, id: str, state: Literal["done", "superseded", "rejected"], source: TrackedItem | None, quote: str
) -> Entry:
    entry = memory.entries.get(id)
    if entry is None or entry.state != "active":
        raise HarnessError(f"there is no active entry {id}")
    if entry.enforced:
        raise HarnessError(f"{id} is enforced, and only the user can lift it")
    if entry.author == "user" and not (state == "done" and entry.kind in ("goal", "open")):
        origin = memory.find(entry.source)
        if source is None or (origin and source.order <= origin.order):
            raise HarnessError(f"{id} is the user's: changing it takes a `quote` from a later message of theirs")
        if not _is_about(quote, entry):
            raise HarnessError(f"that quote is not about {id}")
        state = "superseded" if state == "done" else state
    return replace(entry, state=state, successor=source.item.id if source else "")


def _is_about(quote: str, entry: Entry) -> bool:
    """They share a word, or the quote points back at something."""
    stems = [{word[:5] for word in topics.WORD.findall(text.lower())} for text in (quote, entry.text)]
    return bool(stems[0] & stems[1] or TAKES_BACK.search(quote))


def _source(memory: Memory, quote: str) -> TrackedItem | None:
    """The latest message in which the user said `quote` themselves."""
    messages = reversed(list(memory.of_kind("message"))) if len(quote.encode()) >= 6 else ()
    return next((slot for slot in messages if quote in slot.item.text and quote in speech.spoken(slot.item.text)), None)


def _twin(memory: Memory, kind: EntryKind, text: str, quote: str) -> Entry | None:
    latest = memory.latest_message
    for entry in memory.entries.values():
        same = entry.text == text or (quote and entry.quote and (quote in entry.quote or entry.quote in quote))
        if same and entry.kind == kind and (entry.state == "active" or entry.source == latest):
            return entry
    return None
