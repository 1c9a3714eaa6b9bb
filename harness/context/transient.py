"""L3: output is trimmed when it arrives, and expires by age and by number."""

import itertools
import re
from collections.abc import Iterator

from harness.config.settings import TransientLayer
from harness.context.memory import Memory
from harness.context.tracked import TrackedItem
from harness.records.marks import Count, marker
from harness.records.output import is_error_line

ROUTINE = re.compile(
    r"\b(?:PASS(?:ED)?|SKIP(?:PED)?|TRACE|DEBUG|INFO|(?:\w*Deprecation|Future)Warning|npm (?:WARN|warn))\b|\.\.\. ok$"
    r"|^\s*(?:[✓✔√]|ok\b|=== RUN|\[ *\d+%\]|(?:Compil|Download|Collect|Install|Unpack|Fetch|Resolv)ing|Requirement al)"
)
SEARCH_HIT = re.compile(r"[^\s:]+[:-]\d+[:-](?!\d+: | ?(?:fatal )?error)")
MANY_ROUTINE_LINES = 20
LONGEST_LINE = 500
EDGE_LINES = 3


def trim(text: str, id: str, tokens: int, count: Count, *, is_log: bool) -> str:
    """Within `tokens`: the first and last lines, then errors with what surrounds them, then as much else as fits.

    A log's routine lines (passing tests, progress) go even where there is room for them.
    """
    lines = text.split("\n")
    routine = {number for number, line in enumerate(lines[:5000]) if is_log and ROUTINE.search(line, 0, 300)}
    if len(routine) < MANY_ROUTINE_LINES:
        routine = set()
        if len(text) <= tokens * 8 and count(text) <= tokens:
            return text
    shown: dict[int, str] = {}
    for number in _by_worth(lines, routine):
        if number not in shown and 0 <= number < len(lines):
            line = _narrowed(lines[number])
            is_apart = number - 1 not in shown and number + 1 not in shown
            if (tokens := tokens - count(line) - (13 if is_apart else 1)) < 0 and shown:
                break
            shown[number] = line
    parts: list[str] = []
    for before, number in itertools.pairwise([-1, *sorted(shown), len(lines)]):
        if number == before + 2 and len(lines[before + 1]) < 120:
            parts.append(lines[before + 1])
        elif number > before + 1:
            parts.append(marker(f"lines {before + 2}-{number} cut; recall {id}"))
        parts += [shown[number]] if number in shown else []
    return "\n".join(parts)


def _by_worth(lines: list[str], routine: set[int]) -> Iterator[int]:
    last = len(lines) - 1
    # One of each kind of error comes first, so that a thousand of one cannot hide another.
    kinds: dict[str, list[int]] = {}
    for number, line in enumerate(lines):
        if reports_error(line):
            kinds.setdefault(re.sub(r"\w*\d\w*", "", line[:200]), []).append(number)
    rarest = sorted(kinds.values(), key=len)
    errors = _from_both_ends([numbers[0] for numbers in rarest if len(numbers) == 1])
    errors += [numbers[0] for numbers in rarest if len(numbers) > 1]
    yield from (last, 0, *errors[:10])
    yield from (edge for distance in range(1, EDGE_LINES) for edge in (last - distance, distance))
    yield from errors
    yield from (number for numbers in rarest for number in numbers[1:5])
    around = (error + side * distance for distance in range(1, 6) for error in errors[:20] for side in (-1, 1))
    rest = (edge for distance in range(len(lines) // 2 + 1) for edge in (last - distance, distance))
    for number in itertools.chain(around, rest):
        if not (routine and 0 <= number <= last and ROUTINE.search(lines[number], 0, 300)):
            yield number


def _from_both_ends(numbers: list[int]) -> list[int]:
    return [numbers[-(index + 1) // 2 if index % 2 else index // 2] for index in range(len(numbers))]


def _narrowed(line: str) -> str:
    if len(line) <= LONGEST_LINE:
        return line
    return f"{line[: LONGEST_LINE - 100]} {marker(f'{len(line) - LONGEST_LINE} characters cut')} {line[-100:]}"


def reports_error(line: str) -> bool:
    return is_error_line(line) and not SEARCH_HIT.match(line)


def latest_failure(memory: Memory) -> TrackedItem | None:
    """The task's latest failure, unless the same command has succeeded since."""
    passed: set[str] = set()
    for slot in reversed(list(memory.of_kind("output"))):
        if slot.item.failure and slot.task == memory.task and slot.item.title not in passed:
            return slot
        passed.add(slot.item.title)
    return None


def aging(memory: Memory) -> list[TrackedItem]:
    """The items that can expire, newest first."""
    failure = latest_failure(memory)
    slots = reversed(list(memory.of_kind("output", "notice")))
    return [slot for slot in slots if memory.is_seen(slot) and not slot.held and slot is not failure]


def expired(memory: Memory, settings: TransientLayer, now: float) -> Iterator[tuple[str, str]]:
    newest = {slot.item.id for slot in list(memory.of_kind("output", "notice"))[::-1][: settings.max_items]}
    for slot in aging(memory):
        if now - slot.time >= settings.ttl_seconds:
            yield slot.item.id, f"older than {settings.ttl_seconds:g} s"
        elif slot.item.id not in newest:
            yield slot.item.id, f"beyond the latest {settings.max_items} items"
