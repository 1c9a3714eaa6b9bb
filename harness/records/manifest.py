"""What a request holds, what it leaves out, and why."""

from typing import Literal

from harness.records.items import Entry, Layer
from harness.records.messages import Record


class Row(Record, frozen=True):
    id: str  # empty for a row that cannot be opened, kept or dropped
    layer: Layer
    kind: str  # an item's kind, "entry", "tools", "changes" or "frame"
    title: str
    tokens: int  # its share of the request; for a row that is gone, what it took
    reason: str  # why it is here, why it expired or why it left
    state: Literal["live", "expired", "gone"] = "live"  # an expired row is still sent, until the next repack
    source: str = ""  # a path, a command or a message id
    version: str = ""
    flags: tuple[Literal["kept", "stale", "refreshed", "edited", "trimmed", "failure"], ...] = ()
    score: float | None = None
    lifetime: tuple[float, float] | None = None  # when it arrived and when it expires, in Unix time
    entry: Entry | None = None


class Manifest(Record, frozen=True):
    rows: tuple[Row, ...]
    window: int
    tokens: tuple[int, int, int, int]  # by layer
    budgets: tuple[int, int, int, int]
    warnings: tuple[str, ...] = ()

    @property
    def total(self) -> int:
        return sum(self.tokens)
