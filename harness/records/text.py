"""Small rules for text that is shown or stored."""

import re
from collections.abc import Sequence

ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])")
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
CHARACTERS_READ = 8  # for each one that is kept, as runs of whitespace collapse
THOUSAND = 1000
MILLION = 1_000_000
ROUNDS_TO_100K = 99_950
ROUNDS_TO_1M = 999_500
SMALL_COST = 0.1  # dollars; whole cents would say too little


def printable(text: str) -> str:
    """Outside text for a terminal: nothing in it can move the cursor, recolour or reorder the screen."""
    return CONTROLS.sub("\ufffd", ESCAPES.sub("", text).replace("\r\n", "\n"))


def well_formed(text: str) -> str:
    """Without lone surrogates, which neither SQLite nor a provider accepts."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def clip(text: str, length: int) -> str:
    """One line of at most `length` characters."""
    line = " ".join(text[: length * CHARACTERS_READ].split())
    if len(line) <= length:
        return line
    return line[: length - 1] + "…"


def thousands(count: float) -> str:
    if count < THOUSAND:
        return f"{count:.0f}"
    if count < ROUNDS_TO_100K:
        return f"{count / THOUSAND:.1f}k"
    if count < ROUNDS_TO_1M:
        return f"{count / THOUSAND:.0f}k"
    return f"{count / MILLION:.1f}".removesuffix(".0") + "M"


def dollars(cost: float) -> str:
    if 0 < cost < SMALL_COST:
        return f"${cost:.4f}"
    return f"${cost:,.2f}"


def counted(number: int, noun: str) -> str:
    if number == 1:
        return f"{number:,} {noun}"
    return f"{number:,} {noun}s"


def listed(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(names[:most])
    if len(names) > most:
        return f"{shown} and {len(names) - most} more"
    return shown
