"""Replaces secrets with masks, and masks with the secrets of their own file."""

import hmac
import os
import re
import tempfile
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from harness.config.folders import data_folder
from harness.errors import HarnessError
from harness.secrets import formats
from harness.secrets.formats import KeyState, Span
from harness.secrets.known import KnownValues
from harness.secrets.sources import Sources

MASK = re.compile(r"\[secret:[0-9a-f]{10}\]")
OUTSIDE_A_KEY = KeyState()
ALWAYS_CHECKED = 12  # so many folders, and files of secrets, are cheap enough to check on every call
# After a full search for files of secrets, the next waits this many times as long as it took, up to a limit.
REFRESH_PAUSE_FACTOR = 20
LONGEST_REFRESH_PAUSE = 2.0  # seconds
CACHED_LENGTHS = range(4000, 500_000)  # characters; an edit and the view both mask a file's old and new text
KEY_BYTES = 32
MASK_BYTES = 5
LONGEST_HELD_LINE = 1 << 16
LONGEST_SECRET = 1 << 14  # that is still masked whole when a stream has to break a line
LONGEST_CONTEXT = 512  # a name, or the start of a URL


class Secrets:
    """The filter for one project. It may be shared between threads."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._known = KnownValues()
        self._sources = Sources(root, self._known)
        self._lock = threading.RLock()
        self._next_refresh = 0.0
        # The version of the known values is part of the key, so a new secret makes the earlier answers unreachable.
        self._cached_search = lru_cache(maxsize=16)(lambda text, version: self._search(text, OUTSIDE_A_KEY)[0])

    def refresh(self) -> None:
        """Looks for new secrets now. `mask` does so too, but searches all folders at most a twentieth of the time."""
        with self._lock:
            started = time.monotonic()
            self._sources.read_environment()
            self._sources.read_files()
            now = time.monotonic()
            self._next_refresh = now + min(REFRESH_PAUSE_FACTOR * (now - started), LONGEST_REFRESH_PAUSE)

    def mask(self, text: str) -> str:
        return self.replace(text, self.find(text))

    def unmask(self, text: str, original: str) -> str:
        """`text` as it should be written to the file that now holds `original`."""
        if not MASK.search(text):
            return text
        values = {self.mask_of(original[start:end]): original[start:end] for start, end in self.find(original)}
        literal, masks = set(MASK.findall(original)), MASK.findall(text)
        for mask in masks:
            if mask not in values and mask not in literal:
                raise HarnessError(
                    f"{mask} stands for a secret that is not in this file, so it cannot be written here. "
                    "Read the value from the environment, or ask the user to fill it in."
                )
        self.remember(values[mask] for mask in masks if mask in values)
        return MASK.sub(lambda mask: values.get(mask[0], mask[0]), text)

    def remember(self, values: Iterable[str]) -> None:
        """Keeps values masked after an edit has parted them from the name or URL that gave them away."""
        with self._lock:
            for value in values:
                self._known.add(value)

    def stream(self) -> "Stream":
        return Stream(self)

    def find(self, text: str) -> list[Span]:
        """Where the secrets are: in order, apart, and each within one line."""
        if len(text) not in CACHED_LENGTHS:
            return self.scan(text, OUTSIDE_A_KEY)[0]
        self._keep_up()
        return self._cached_search(text, self._known.version)

    def scan(self, text: str, state: KeyState) -> tuple[list[Span], KeyState]:
        self._keep_up()
        return self._search(text, state)

    def _search(self, text: str, state: KeyState) -> tuple[list[Span], KeyState]:
        spans: list[Span] = []
        end_state = OUTSIDE_A_KEY
        text = MASK.sub(lambda mask: "\0" * len(mask[0]), text)
        while True:  # a mask can give its neighbour a word boundary, so go on until masking again would change nothing
            found, reached = formats.private_keys(text, state)
            end_state = max(end_state, reached)
            found += [*formats.url_passwords(text), *formats.variables(text), *self._known.find_short(text)]
            for line in formats.lines_with_long_runs(text):
                found += [*formats.tokens(text, *line), *self._known.find_long(text, *line)]
            if not found:
                return sorted(spans), end_state
            found = _merged(found)
            spans += found
            text = _spliced(text, ((start, end, "\0" * (end - start)) for start, end in found))

    def replace(self, text: str, spans: Iterable[Span]) -> str:
        return _spliced(text, ((start, end, self.mask_of(text[start:end])) for start, end in spans))

    def mask_of(self, value: str) -> str:
        """A keyed hash: without the key, which stays on this machine, no guess can be checked against it."""
        digest = hmac.digest(self._key, value.encode(errors="surrogatepass"), "sha256")
        return f"[secret:{digest[:MASK_BYTES].hex()}]"

    def _keep_up(self) -> None:
        with self._lock:
            if time.monotonic() >= self._next_refresh:
                self.refresh()
            else:
                self._sources.read_files(ALWAYS_CHECKED)

    @cached_property
    def _key(self) -> bytes:
        key = os.urandom(KEY_BYTES)
        with suppress(OSError):  # on a full disk, masks still hide their values, but differ after a restart
            path = data_folder(self.root) / "mask.key"
            if not path.exists():
                with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft, suppress(FileExistsError):
                    draft.write(key)
                    path.hardlink_to(draft.name)  # of two instances, the first wins
            key = path.read_bytes() or key
        return key


class Stream:
    """Masks text that arrives in pieces. It holds back the unfinished line."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._held = ""
        self._state = OUTSIDE_A_KEY

    def feed(self, text: str) -> str:
        lines, newline, rest = text.rpartition("\n")
        ready = ""
        if newline:
            self._held += lines + newline
            ready = self.flush()
        self._held += rest
        if len(self._held) > LONGEST_HELD_LINE:
            ready += self._break_line()
        return ready

    def flush(self) -> str:
        text, self._held = self._held, ""
        spans, self._state = self._secrets.scan(text, self._state)
        return self._secrets.replace(text, spans)

    def _break_line(self) -> str:
        """Lets go of the start of a very long line, at a point that parts no secret from its context."""
        text, cut = self._held, len(self._held) - LONGEST_SECRET
        spans = [span for span in self._secrets.scan(text, self._state)[0] if span[0] < cut + LONGEST_CONTEXT]
        if spans:
            cut = max(cut, spans[-1][1])
        self._held = text[cut:]
        _, self._state = self._secrets.scan(text[:cut], self._state)
        return self._secrets.replace(text[:cut], spans)


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _spliced(text: str, replacements: Iterable[tuple[int, int, str]]) -> str:
    pieces, position = [], 0
    for start, end, replacement in replacements:
        pieces += [text[position:start], replacement]
        position = end
    return "".join([*pieces, text[position:]])
