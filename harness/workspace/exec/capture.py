"""Turns a command's bytes into text that is safe to show, store and send, in bounded memory."""

import codecs
import copy
import re
from collections import deque

from harness.records.output import is_error_line
from harness.records.text import ESCAPES, printable
from harness.secrets import Secrets

WHOLE_CHARS = 4_000_000
LONGEST_LINE = 65_536
ERROR_LINE_CHARS = 500
BINARY = "[binary data left out]"
# Output is binary where it has this many unreadable characters, and they are more than one in so many.
BINARY_MIN_UNREADABLE = 200
BINARY_ONE_IN = 5
SHORTEST_READABLE = 12  # fewer characters amid binary data are taken for chance
MAX_JUDGED_LINES = 20_000

_Decoder = codecs.getincrementaldecoder("utf-8")
_UNREADABLE = "\ufffd"
_OVERWRITTEN = re.compile(r"^.*\r(?=[^\r\n])", re.MULTILINE)
_RETURN_AT_END = re.compile(r"(?<!\r)\r++$", re.MULTILINE)
_READABLE_START = re.compile(r"[ -~\t]{12}|[^\ufffd]{16,}$")
_READABLE_END = re.compile(r"[ -~]{4}")
_NO_DIGITS = str.maketrans("", "", "0123456789")
# Every error line holds one of these. Looking for them first is some fifty times quicker than judging each line.
_HINTS = (
    *("err", "exception", "fatal", "panic", "fail", "critical", "traceback", "caused by", "not ok", "e  ", "***"),
    *("undefined", "fault", "not found", "no such", "denied", "refused", ".go:", "错误", "失败", *"✗✘✕×●"),
)


class Cleaner:
    """Bytes in, masked lines out, without escape codes, overwritten progress or binary data."""

    def __init__(self, secrets: Secrets) -> None:
        self._decoder = _Decoder("replace")
        self._masker = secrets.stream()
        self._unfinished = ""
        self._in_binary = False

    def feed(self, data: bytes) -> str:
        text = self._unfinished + self._decoder.decode(data)
        lines, newline, rest = text.rpartition("\n")
        if len(rest) > LONGEST_LINE:
            rest = _OVERWRITTEN.sub("", rest)
        ready = lines + newline
        if len(rest) > LONGEST_LINE:  # still too long to hold back
            ready += rest
            rest = ""
        self._unfinished = rest
        return self._masker.feed(self._clean(ready))

    def flush(self) -> str:
        text = self._unfinished + self._decoder.decode(b"", final=True)
        self._unfinished = ""
        return self._masker.feed(self._clean(text)) + self._masker.flush()

    def unfinished(self) -> str:
        """The line that is still being written, which stays held back."""
        twin = copy.copy(self)
        twin._masker = copy.copy(self._masker)
        twin._decoder = _Decoder("replace")
        return twin.flush()

    def _clean(self, text: str) -> str:
        text = self._without_binary(text.replace("\0", _UNREADABLE))
        if "\r" in text:
            text = _RETURN_AT_END.sub("", _OVERWRITTEN.sub("", ESCAPES.sub("", text)))
        return printable(text)

    def _without_binary(self, text: str) -> str:
        """Cuts only at unreadable characters, so never through a secret."""
        if not text:
            return text
        count, first, last = text.count(_UNREADABLE), text.find(_UNREADABLE), text.rfind(_UNREADABLE)
        was_binary = self._in_binary
        self._in_binary = count >= BINARY_MIN_UNREADABLE and count * BINARY_ONE_IN > last - first
        if not self._in_binary:
            return text
        before, after = text[:first], text[last + 1 :]
        readable = [line for line in text[first:last].split("\n") if _READABLE_START.match(line)]
        if not was_binary or len(before) >= SHORTEST_READABLE or readable:
            return "\n".join([before + BINARY, *readable, after])
        # The same binary data goes on, and has had its note.
        if _READABLE_END.match(after):
            return after
        return after.partition("\n")[2]


class Capture:
    """Keeps text whole up to `limit` characters. Past that, its head, its tail and the error lines between."""

    def __init__(self, limit: int = WHOLE_CHARS) -> None:
        self._half = limit // 2
        self._most_errors = limit // (4 * ERROR_LINE_CHARS)
        self._head: list[str] = []
        self._tail: deque[str] = deque()
        self._head_size = self._tail_size = self._dropped = 0
        self._errors: list[str] = []
        self._judged: set[str] = set()

    def add(self, text: str) -> None:
        """Pieces are dropped whole, so long text is split first, at line ends where it has any."""
        longest_piece = self._half // 4
        start = 0
        while len(text) - start > longest_piece:
            end = text.rfind("\n", start, start + longest_piece) + 1
            if not end:
                end = start + longest_piece
            self._add_piece(text[start:end])
            start = end
        self._add_piece(text[start:])

    def _add_piece(self, text: str) -> None:
        if self._head_size < self._half:
            self._head.append(text)
            self._head_size += len(text)
            return
        self._tail.append(text)
        self._tail_size += len(text)
        while self._tail_size - len(self._tail[0]) >= self._half:
            dropped = self._tail.popleft()
            self._tail_size -= len(dropped)
            self._dropped += len(dropped)
            self._keep_errors(dropped)

    def text(self) -> str:
        head, tail = "".join(self._head), "".join(self._tail)
        if not self._dropped:
            return head + tail
        gap = f"[{self._dropped:,} characters left out"
        if self._errors:
            gap = "\n".join([f"{gap}, but for these error lines, each kind once]", *self._errors, "[end of the gap"])
        return head.removesuffix("\n") + f"\n{gap}]\n{tail}"

    def _keep_errors(self, text: str) -> None:
        """Lines that differ only in their digits count as one, so a flood of one error hides no other."""
        if len(self._errors) >= self._most_errors:
            return
        lowered = text.lower()
        hints = [hint for hint in _HINTS if hint in lowered]
        if not hints:
            return
        if len(self._judged) > MAX_JUDGED_LINES:
            self._judged = {line.translate(_NO_DIGITS) for line in self._errors}
        for line, without_digits in zip(text.split("\n"), text.translate(_NO_DIGITS).split("\n"), strict=True):
            shape = without_digits[:ERROR_LINE_CHARS]
            if shape in self._judged:
                continue
            self._judged.add(shape)
            lowered_shape = shape.lower()
            if any(hint in lowered_shape for hint in hints) and is_error_line(line):
                self._errors.append(line[:ERROR_LINE_CHARS])
