"""L1: the user's words, the summary's entries and the record of changed files."""

from collections import Counter
from collections.abc import Iterator

from harness.context import cues, speech
from harness.context.marks import Count, marker
from harness.context.memory import Memory, Slot
from harness.context.transient import reports_error, trim
from harness.records.items import ENTRY_LABELS, SURE, Entry

LISTED_CHANGES = 40


def entry_line(entry: Entry) -> str:
    notes = [entry.id, "the user's" if entry.author == "user" else "inferred, not the user's words"]
    if entry.paths:
        notes.append(f"{'the tools refuse' if entry.enforced else 'likely covers'} {', '.join(entry.paths)}")
    if entry.state != "active":
        notes.append(f"{entry.state}{f' by {entry.successor}' if entry.successor else ''}: no longer applies")
    elif entry.confidence < SURE:
        notes.append("unsure: ask before relying on it")
    says_no_itself = entry.kind == "prohibition" and cues.kind_of(entry.text) == "prohibition"  # "Never: don't …"
    return f"- {'Rule' if says_no_itself else ENTRY_LABELS[entry.kind]}: {entry.text} ({'; '.join(notes)})"


def entry_lines(memory: Memory, words: str) -> Iterator[tuple[Entry, str]]:
    """The entries that add something to `words`, the user's messages as the request holds them."""
    for entry in memory.entries.values():
        if entry.state == "active":
            wanted = not (entry.quote and entry.quote in words) or entry.enforced or entry.confidence < SURE
        else:
            wanted = entry.state in ("superseded", "rejected")
        if wanted:
            yield entry, entry_line(entry)


def changes_line(memory: Memory) -> str:
    names = [f"{path} (+{add} -{cut})" if add or cut else path for path, (add, cut) in memory.changed.items()]
    more = [f"and {len(names) - LISTED_CHANGES} more"] * (len(names) > LISTED_CHANGES)
    return ", ".join(names[-LISTED_CHANGES:] + more)


class Words:
    """The user's messages, giving way in order: pasted bulk, then sentences. What may be a rule never does."""

    def __init__(self, memory: Memory, messages: list[Slot], count: Count) -> None:
        self.memory, self.messages, self.count = memory, messages, count
        self.texts = {slot.item.id: slot.item.text for slot in messages}
        for entry in memory.entries.values():
            if entry.state == "retired" and entry.quote and entry.source in self.texts:
                self.texts[entry.source] = self.texts[entry.source].replace(entry.quote, marker("retired"))
        self.whole = dict(self.texts)

    @property
    def tokens(self) -> int:
        return sum(self.count(text) + 6 for text in self.texts.values())

    def shed_bulk(self, slot: Slot, keep: int = 0) -> None:
        """Leaves `keep` tokens of the message's pastes, or else their last error line."""
        if slot.held:
            return
        id, stretches = slot.item.id, speech.stretches(self.whole[slot.item.id])
        each = keep // max(sum(bulk for _, bulk in stretches), 1)
        self.texts[id] = "".join(self._stub(text, id, each) if bulk else text for text, bulk in stretches)

    def _stub(self, bulk: str, id: str, keep: int) -> str:
        if keep > 100:
            return trim(bulk.strip("\n"), id, keep, self.count, is_log=False) + "\n"
        lines = bulk.strip("\n").split("\n")
        error = next((f"{line[:200]}\n" for line in reversed(lines) if reports_error(line)), "")
        return f"{marker(f'{len(lines)} pasted lines cut; recall {id}')}\n{error}"

    def shed_sentences(self, room: int) -> None:
        """Repeats go first, then the insides of long passages, and old before new."""
        if self.tokens <= room:
            return
        quotes = [entry.quote for entry in self.memory.entries.values() if entry.quote and entry.state == "active"]
        pieces = {slot.item.id: speech.pieces(self.texts[slot.item.id]) for slot in self.messages if not slot.held}
        shapes = Counter(speech.shape(piece) for own in pieces.values() for piece in own)
        current = [slot.item.id for slot in self.messages if slot.task == self.memory.task]
        said: set[str] = set()
        candidates = []
        for age, (id, own) in enumerate(pieces.items()):
            for place, piece in enumerate(own):
                sentence = piece.strip()
                is_rule = cues.may_be_rule(sentence) and sentence not in said
                said.add(sentence)
                is_request = id in (current[:1] + current[-1:]) and (place == 0 or len(own) <= 3)
                if sentence and not (is_rule or is_request or any(sentence in quote for quote in quotes)):
                    is_edge = place in (0, len(own) - 1) or (own[place - 1][-1] == piece[-1] == "\n")
                    rank = (shapes[speech.shape(piece)] < 3, is_edge, -len(own).bit_length(), age)
                    candidates.append((rank, id, place))
        candidates.sort(reverse=True)
        while candidates and (excess := self.tokens - room) > 0:
            touched = set()
            while candidates and excess > 0:
                _, id, place = candidates.pop()
                excess -= self.count(pieces[id][place])
                pieces[id][place] = ""
                touched.add(id)
            self.texts |= {id: _joined(pieces[id], id) for id in touched}
        self.texts = {id: text for id, text in self.texts.items() if text}


def _joined(pieces: list[str], id: str) -> str:
    """With "…" for each run of pieces that were cut."""
    parts: list[str] = []
    for piece in pieces:
        if not (parts and parts[-1] == "… " and not piece.strip()):
            parts.append(piece or "… ")
    return f"{''.join(parts)}{marker(f'recall {id}')}" if "".join(pieces).strip() else ""
