"""Whether the model has seen a file as it is now, at any time in the session."""

import re
from collections.abc import Iterable
from itertools import chain

from harness.context.tracked import TrackedItem
from harness.session.file_sync import LINE_PREFIX
from harness.session.runtime import Runtime
from harness.workspace.files.paths import Place

MAY_HIDE_NAMES = re.compile(r"[*?]|\bxargs\b|-exec\b")


def knows(runtime: Runtime, place: Place, text: str) -> bool:
    """`text` is the file's, masked. A result counts only once a request has carried it to the model."""
    memory = runtime.memory
    # Under any name, so that a file stays known when it is moved or copied.
    if runtime.snapshots.take(place.name).version in memory.read_versions.values():
        return True
    outputs = [each for each in memory.history() if memory.is_seen(each) and _is_output_about(each, place)]
    lines = _significant(text.split("\n"))
    if any(_shows_whole(each, place, lines) for each in outputs):
        return True
    changed_at = place.path.stat().st_ctime
    current = [each for each in outputs if each.time >= changed_at]
    if any(_is_own_call(each, place) for each in current):
        return True
    shown_in_parts = {line for each in current for line in chain(*_readings(each))}
    return shown_in_parts.issuperset(lines)


def _is_output_about(tracked: TrackedItem, place: Place) -> bool:
    call = tracked.call
    if tracked.kind != "output" or call is None:
        return False
    if place.name in tracked.item.quotes or place.path.name in call.subject:
        return True
    return call.tool == "recall" or bool(MAY_HIDE_NAMES.search(call.subject))


def _is_own_call(tracked: TrackedItem, place: Place) -> bool:
    """A file that is too large to follow has no version, so its read or write is recorded as output."""
    call = tracked.call
    if call is None:
        return False
    if call.tool == "write":
        return place.name in call.changed
    return call.tool == "read" and not call.outcome and call.subject.startswith(f"{place.name}:")


def _shows_whole(tracked: TrackedItem, place: Place, lines: list[str]) -> bool:
    has_lost_lines = not set(lines).issuperset(tracked.item.quotes.get(place.name, ()))
    if has_lost_lines:
        return False
    whole = _framed(lines)
    return any(whole in _framed(reading) for reading in _readings(tracked))


def _readings(tracked: TrackedItem) -> list[list[str]]:
    """The output as it is and without line numbers, and the command, which may hold a here-document."""
    lines = tracked.item.text.split("\n")
    readings = [lines, [LINE_PREFIX.sub("", line) for line in lines]]
    if tracked.call:
        readings.append(tracked.call.subject.split("\n"))
    return [_significant(reading) for reading in readings]


def _significant(lines: Iterable[str]) -> list[str]:
    stripped = (line.strip().removeprefix("\ufeff") for line in lines)
    return [line for line in stripped if line]


def _framed(lines: list[str]) -> str:
    return "\n".join(["", *lines, ""])
