"""Files as the model may see them, read again only when they have changed."""

import hashlib
import time
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from harness.errors import HarnessError
from harness.secrets import Secrets, is_secret_file
from harness.store.content import text_pieces, tree
from harness.workspace.files import lines_of, read_text, signature

LONGEST_LINE = 5000
# Seconds: within one tick of a write, another can leave the same timestamps.
FINE_TICK, COARSE_TICK = 0.03, 2.0


@dataclass(frozen=True)
class Snapshot:
    lines: list[str]  # masked, and narrowed where too long
    version: str  # the content key of `text`
    nodes: dict[str, str]  # `text` as the store takes it
    size: int  # bytes on disk

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for line in self.lines)


class Snapshots:
    def __init__(self, root: Path, secrets: Secrets) -> None:
        self._root, self._secrets = root, secrets
        self._signatures: dict[str, object] = {}
        self._latest: dict[str, tuple[bytes, Snapshot]] = {}

    def may_have_changed(self, name: str) -> bool:
        return self._signatures.get(name, ()) != signature(self._root / name)

    def differs(self, name: str) -> bool:
        """Whether the text is not the one last taken. It changes nothing, so the next check still sees the change."""
        if name not in self._latest:
            return self.may_have_changed(name)
        try:
            return _digest(read_text(self._root / name)) != self._latest[name][0]
        except HarnessError:
            return self.may_have_changed(name)

    def note(self, name: str) -> None:
        """Call before reading the file, so that a write in between is not missed."""
        now = signature(self._root / name)
        tick = FINE_TICK if now and now[2] % 10_000_000 else COARSE_TICK
        self._signatures[name] = () if now and time.time() - now[2] / 1e9 < tick else now

    def take(self, name: str) -> Snapshot:
        """Raises when the file is missing or is not text."""
        path = self._root / name
        text = read_text(path)
        digest = _digest(text)
        if name not in self._latest or self._latest[name][0] != digest:
            if is_secret_file(name):
                self._secrets.refresh()
            lines = list(map(_narrowed, lines_of(self._secrets.mask(text))))
            version, nodes = tree(text_pieces("".join(f"{line}\n" for line in lines)))
            self._latest[name] = digest, Snapshot(lines, version, nodes, (signature(path) or [0])[0])
        return self._latest[name][1]

    def latest(self, name: str) -> Snapshot | None:
        return self._latest[name][1] if name in self._latest else None

    def keep_only(self, names: Collection[str]) -> None:
        self._latest = {name: known for name, known in self._latest.items() if name in names}
        self._signatures = {name: known for name, known in self._signatures.items() if name in names}


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()


def _narrowed(line: str) -> str:
    if len(line) <= LONGEST_LINE:
        return line
    # The checksum makes a change in the hidden part a change of the line.
    rest = f"{len(line) - LONGEST_LINE} more characters cut, crc {zlib.crc32(line.encode(errors='replace')):x}"
    return f"{line[:LONGEST_LINE]} [harness: {rest}]"
