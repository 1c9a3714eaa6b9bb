"""What a search returns."""

from msgspec import Struct

from harness.retrieval.code.symbols import Symbol


class Hit(Struct, frozen=True):
    path: str
    score: float  # from 0 to 1; not a probability
    reason: str
    signals: dict[str, float]  # the points that each signal gave
    symbols: list[Symbol]  # those that match, best first; lines outside any symbol have an empty name
    tags: list[str]


class SymbolPlace(Struct, frozen=True):
    """A definition, or the definition that holds a call."""

    path: str
    name: str  # qualified; empty for a call outside any definition
    first: int
    last: int
    signature: str
    calls: list[int] = []  # the lines of the calls
