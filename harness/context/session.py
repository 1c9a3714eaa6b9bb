"""L1: the user's words, the summary's entries and the record of changed files."""

import re
from collections import Counter

from harness.context import cues, speech
from harness.context.memory import Memory
from harness.context.tracked import TrackedItem
from harness.context.transient import reports_error, trim
from harness.records.items import ENTRY_LABELS, SURE, Entry
from harness.records.marks import Count, marker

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


def entry_lines(memory: Memory, words: str, room: int, count: Count) -> list[tuple[Entry, str]]:
    """The entries that add something to `words`, the user's messages as the request holds them.

    The user's always stay. The others share `room`, the newest first.
    """
    lines = []
    for entry in reversed(memory.entries.values()):
        is_quoted = bool(entry.quote and entry.quote in words)
        if entry.state == "active":
            wanted, stays = not is_quoted or entry.enforced or entry.confidence < SURE, entry.author == "user"
        else:
            wanted, stays = entry.state in ("superseded", "rejected"), is_quoted
        if wanted and (stays or (room := room - count(entry_line(entry))) >= 0):
            lines.append((entry, entry_line(entry)))
    return lines[::-1]


def changes_line(memory: Memory) -> str:
    def named(path: str, added: int, removed: int) -> str:
        note = "the user undid changes here" if path in memory.undone else f"+{added} -{removed}"
        return f"{path} ({note})" if note != "+0 -0" else path

    names = [named(path, *counts) for path, counts in memory.changed.items()]
    more = [f"and {len(names) - LISTED_CHANGES} more"] * (len(names) > LISTED_CHANGES)
    return ", ".join(names[-LISTED_CHANGES:] + more)


class Words:
    """The user's messages, giving way in order: pasted bulk, then sentences. What may be a rule never does."""

    def __init__(self, memory: Memory, messages: list[TrackedItem], count: Count) -> None:
        self.memory, self.messages, self.count = memory, messages, count
        self.texts = {slot.item.id: slot.item.text for slot in messages}
        for entry in memory.entries.values():
            if entry.state == "retired" and entry.quote and entry.source in self.texts:
                self.texts[entry.source] = self.texts[entry.source].replace(entry.quote, marker("retired"))
        self.whole = dict(self.texts)

    @property
    def tokens(self) -> int:
        return sum(self.count(text) + 6 for text in self.texts.values())

    def shed_bulk(self, slot: TrackedItem, keep: int = 0) -> None:
        """Leaves `keep` tokens of the message's pastes, or else their last error and stray lines."""
        if slot.held:
            return
        id, stretches = slot.item.id, speech.stretches(self.whole[slot.item.id])
        each = keep // max(sum(bulk for _, bulk in stretches), 1)
        self.texts[id] = "".join(self._stub(text, id, each) if bulk else text for text, bulk in stretches)

    def _stub(self, bulk: str, id: str, keep: int) -> str:
        if keep > 100:
            return trim(bulk.strip("\n"), id, keep, self.count, is_log=False) + "\n"
        lines = bulk.strip("\n").split("\n")
        errors = [number for number, line in enumerate(lines) if reports_error(line)]
        kept = (lines[number] for number in sorted({*speech.strays("\n".join(lines)), *errors[-1:]}))
        shown = "".join(f"{line if len(line) <= 400 else f'{line[:200]} … {line[-200:]}'}\n" for line in kept)
        return f"{marker(f'{len(lines)} pasted lines cut; recall {id}')}\n{shown}"

    def shed_sentences(self, room: int) -> None:
        """Quotations and repeats go first, then what is commonplace and gives no sign of a rule; old before new."""
        if self.tokens <= room:
            return
        quotes = [entry.quote for entry in self.memory.entries.values() if entry.quote and entry.state == "active"]
        pieces = {slot.item.id: speech.pieces(self.texts[slot.item.id]) for slot in self.messages if not slot.held}
        usage = Counter(word for own in pieces.values() for piece in own for word in _words(piece))
        current = [slot.item.id for slot in self.messages if slot.task == self.memory.task]
        said: set[str] = set()
        candidates = []
        for age, (id, own) in enumerate(pieces.items()):
            spoken = set(speech.sentences(speech.spoken(self.whole[id])))
            for place, piece in enumerate(own):
                sentence = piece.strip()
                is_theirs = sentence in spoken and sentence not in said
                said.add(sentence)
                is_request = id in (current[:1] + current[-1:]) and (place == 0 or len(own) <= 3)
                is_rule = (is_theirs and cues.reads_as_rule(sentence)) or any(sentence in quote for quote in quotes)
                if sentence and not (is_rule or is_request):
                    words = _words(sentence)
                    rarity = sum(usage[word] ** -0.5 for word in words) / max(len(words), 1)
                    stands_alone = len(own) <= 3 or (piece[-1] == "\n" and (not place or own[place - 1][-1] == "\n"))
                    worth = rarity + 0.5 * cues.may_be_rule(sentence) + 0.1 * stands_alone - len(sentence) / 1000
                    candidates.append(((is_theirs, round(worth, 1), age), id, place))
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


def _words(sentence: str) -> set[str]:
    return set(re.findall(r"[\u3040-\u9fff]|[^\W\d]+", sentence.lower()))


def _joined(pieces: list[str], id: str) -> str:
    """With "…" for each run of pieces that were cut."""
    parts: list[str] = []
    for piece in pieces:
        if not (parts and parts[-1] == "… " and not piece.strip()):
            parts.append(piece or "… ")
    return f"{''.join(parts)}{marker(f'recall {id}')}" if "".join(pieces).strip() else ""
