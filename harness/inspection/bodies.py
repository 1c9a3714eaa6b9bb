"""A stored request body, in any provider's format, as lines that a person can read and compare."""

import json
import zlib
from collections.abc import Iterator
from typing import Any

import msgspec

from harness.records.messages import Json

HEADING = "── "
# In the order in which providers cache them.
PROMPT_KEYS = ("tools", "system", "instructions", "system_instruction", "systemInstruction")
DIALOGUE_KEYS = ("messages", "input", "contents")
TEXT_KEYS = frozenset({"", "text", "content", "output", "parts"})
# Cache marks move with every request, and change nothing that the model reads.
UNREAD_KEYS = frozenset({"role", "cache_control", "prompt_cache_breakpoint"})
PLAIN_TYPES = ("text", "input_text", "output_text", "message", "function")
OPAQUE_LENGTH = 400
OPAQUE_SHOWN = 40
CONTEXT_LINES = 2


class RequestBody:
    def __init__(self, raw: str) -> None:
        self.raw = raw
        self.lines: list[str] = []
        try:
            self.settings: Json = msgspec.json.decode(raw, type=Json)
        except msgspec.DecodeError:
            self.settings, self.lines = {}, raw.split("\n")
        for key in PROMPT_KEYS:
            value = self.settings.pop(key, None)
            if value and key == "tools":
                self.lines += _tools(value)
            elif value:
                self.lines += [f"{HEADING}system", *_lines(value)]
        for key in DIALOGUE_KEYS:
            messages = self.settings.pop(key, [])
            if not isinstance(messages, list):
                messages = [messages]
            for message in messages:
                self.lines += [f"{HEADING}{_role(message)}", *_lines(message)]

    def shared_lines(self, other: "RequestBody") -> int:
        """How many lines the two begin with in common."""
        pairs = enumerate(zip(self.lines, other.lines, strict=False))
        return next((at for at, (ours, theirs) in pairs if ours != theirs), min(len(self.lines), len(other.lines)))

    def changed_settings(self, before: "RequestBody") -> list[str]:
        keys = sorted(self.settings.keys() | before.settings.keys())
        return [key for key in keys if self.settings.get(key) != before.settings.get(key)]

    def setting(self, key: str) -> str:
        return f"{key}: {json.dumps(self.settings.get(key), ensure_ascii=False)}"

    def part_at(self, line: int) -> str:
        headings = (text for text in self.lines[line::-1] if text.startswith(HEADING))
        return next(headings, "").removeprefix(HEADING)

    def diff(self, before: "RequestBody") -> Iterator[str]:
        """Lines that begin with "+", "-" or " ", and "@@" where unchanged ones are left out."""
        for key in self.changed_settings(before):
            yield from (f"-{before.setting(key)}", f"+{self.setting(key)}")
        for kind, old, new in _runs(before.lines, self.lines, self.shared_lines(before)):
            if kind != "equal":
                yield from (f"-{line}" for line in old)
                yield from (f"+{line}" for line in new)
            elif len(new) > 2 * CONTEXT_LINES + 1:
                yield f"@@ {len(new) - CONTEXT_LINES:,} lines unchanged @@"
                yield from (f" {line}" for line in new[-CONTEXT_LINES:])
            else:
                yield from (f" {line}" for line in new)


def _runs(old: list[str], new: list[str], shared: int) -> Iterator[tuple[str, list[str], list[str]]]:
    yield "equal", old[:shared], new[:shared]
    old, new = old[shared:], new[shared:]
    if not old:
        yield "change", [], new
        return
    from rapidfuzz.distance import Indel  # difflib takes seconds on a large repack

    old_at = new_at = 0
    for match in Indel.opcodes(old, new).as_matching_blocks():
        same = old[match.a : match.a + match.size]
        if not same or any(line.strip() and not line.startswith(HEADING) for line in same):  # not a chance match
            yield "change", old[old_at : match.a], new[new_at : match.b]
            yield "equal", same, same
            old_at, new_at = match.a + match.size, match.b + match.size


def _role(message: Any) -> str:
    if not isinstance(message, dict):
        return "user"
    return str(message.get("role") or message.get("type") or "user")


def _tools(tools: Any) -> list[str]:
    listed = [{key: tool[key] for key in tool if key not in UNREAD_KEYS} for tool in tools if isinstance(tool, dict)]
    return [f"{HEADING}tools", *(json.dumps(tool, ensure_ascii=False) for tool in listed)]


def _lines(value: Any, key: str = "") -> list[str]:
    if isinstance(value, dict):
        return [line for name, inner in value.items() if name not in UNREAD_KEYS for line in _lines(inner, name)]
    if isinstance(value, list):
        return [line for inner in value for line in _lines(inner, key)]
    if value is None or value == "" or (key == "type" and value in PLAIN_TYPES):
        return []
    text = value if isinstance(value, str) else json.dumps(value)
    if key in TEXT_KEYS:
        return text.split("\n")
    if len(text) > OPAQUE_LENGTH and " " not in text and key != "arguments":  # an image or a signature
        text = f"{text[:OPAQUE_SHOWN]}… ({len(text):,} characters, crc {zlib.crc32(text.encode()):08x})"
    return f"{key}: {text}".split("\n")
