"""How a row of the manifest reads in its pane, and what can be done to it."""

import functools
import math
import re
from collections.abc import Collection

from msgspec.structs import replace
from rich.text import Text
from textual.strip import Strip

from harness.records.items import SURE, Entry
from harness.records.manifest import Manifest, Row
from harness.records.text import thousands
from harness.tui.drawing.look import Look, dotted, meter, one_line

LABEL_WIDTH = 8
FADING_ROWS = 4
LINES = re.compile(r":(\d+)-(\d+)")
ENTRY_STYLES = {"goal": "primary", "decision": "secondary", "prohibition": "error", "open": "warning"}
KIND_LABELS = {"pin": "pinned", "code": "read", "reference": "ref", "passage": "doc", "prose": "said"}
SESSION_LABELS = {"message": "You", "reply": "Model", "changes": "Changed"}
FLAG_STYLES = {"stale": "warning", "kept": "success", "failure": "error", "refreshed": "muted", "edited": "muted"}
KIND_ORDER = {"entry": 0, "pin": 0, "code": 1, "changes": 1, "reference": 2, "passage": 2, "frame": 9}


def by_layer(manifest: Manifest) -> list[list[Row]]:
    """What is in force comes first. Messages, prose and output read from the newest."""
    layers: list[list[Row]] = [[], [], [], []]
    for _, row in sorted(enumerate(manifest.rows), key=lambda pair: _order(*pair)):
        layers[row.layer].append(row)
    return layers


def _order(position: int, row: Row) -> tuple[int, int, float, int]:
    fading = 1 if row.entry and row.entry.state != "active" else ("live", "expired", "gone").index(row.state)
    newest_first = row.state != "gone" and row.kind in ("message", "reply", "prose", "output", "notice", "code")
    return fading, KIND_ORDER.get(row.kind, 3), -(row.score or 0), -position if newest_first else position


def one_a_file(held: list[Row]) -> dict[int, Row]:
    """By position, with the reads of a file merged into the latest."""
    groups: dict[object, list[int]] = {}
    for at, row in enumerate(held):
        groups.setdefault((row.source, row.state) if row.kind == "code" and row.source else at, []).append(at)
    return {group[0]: _merged([held[at] for at in group]) for group in groups.values()}


def _merged(reads: list[Row]) -> Row:
    if len(reads) == 1:
        return reads[0]
    path = reads[0].source
    spans = [LINES.fullmatch(row.title, len(path)) for row in reads]
    ranges: list[tuple[int, int]] = []
    for first, last in sorted((int(span[1]), int(span[2])) for span in spans if span):
        if ranges and first <= ranges[-1][1] + 1:
            first, earlier_last = ranges.pop()
            last = max(last, earlier_last)
        ranges.append((first, last))
    lines = ":" + ",".join(f"{first}-{last}" for first, last in ranges) if all(spans) else ""  # else the whole file
    flags = tuple(flag for row in reads for flag in row.flags)
    return replace(reads[0], title=f"{path}{lines} ×{len(reads)}", tokens=sum(row.tokens for row in reads), flags=flags)


def worth_showing(held: Collection[Row]) -> int:
    """The model's words and what has expired would crowd a pane, so only the first few show until it is visited."""
    return min(len(held), sum(row.state == "live" and row.kind not in ("prose", "reply") for row in held) + FADING_ROWS)


def counts_down(row: Row, now: float) -> bool:
    return row.state == "live" and row.lifetime is not None and now < row.lifetime[1] and "kept" not in row.flags


@functools.lru_cache(256)
def draw(row: Row, look: Look, width: int, chosen: bool, spare: int, clock: int) -> list[Strip]:
    """One line, and up to `spare` more to show an entry whole. `clock` is the time, or 0 for no countdown."""
    left, right = _sides(row, clock)
    lefts, room = [left], width - right.cell_len - LABEL_WIDTH - 4
    if row.entry and row.entry.state == "active" and room > LABEL_WIDTH:
        first, *more = left[LABEL_WIDTH:].wrap(look.console, room)
        if len(more) <= spare:
            lefts = [left[:LABEL_WIDTH] + first, *(Text(" " * LABEL_WIDTH) + line for line in more)]
    sides = [(Text(" ") + text, Text() if number else right) for number, text in enumerate(lefts)]
    return marked(sides, look, width, chosen)


def marked(sides: list[tuple[Text, Text]], look: Look, width: int, chosen: bool) -> list[Strip]:
    lines = look.hang([look.line(left, width - 1, right + " ") for left, right in sides], " ›"[chosen], "primary")
    return look.shade(lines, width, "chosen") if chosen else lines


def _sides(row: Row, now: int) -> tuple[Text, Text]:
    if row.entry:
        return _entry_sides(row.entry)
    title = one_line(row.title, "" if row.state == "live" and row.kind not in ("frame", "prose", "notice") else "muted")
    if row.state == "gone":
        title.style = "overruled"
    if row.kind in SESSION_LABELS:
        title = Text.assemble((f"{SESSION_LABELS[row.kind]:<{LABEL_WIDTH}}", "muted"), title)
    if row.state == "gone":
        return title, Text(f"gone · {one_line(row.id).plain}" if row.id else "gone", "muted")
    if row.state == "expired":
        return title, Text("expired, still sent", "thought")
    return title, Text(" ").join([*_notes(row, now), Text(f"{thousands(row.tokens):>5}", "muted")])


def _notes(row: Row, now: int) -> list[Text]:
    flags = [flag for flag in FLAG_STYLES if flag in row.flags and (flag, row.kind) != ("kept", "pin")]
    notes = [Text("failed" if flag == "failure" else flag, FLAG_STYLES[flag]) for flag in flags[:1]]
    if row.lifetime and now:
        start, end = row.lifetime
        minutes, seconds = divmod(math.ceil(end - now), 60)
        notes += [] if flags else [meter((end - now) / max(end - start, 1), 4, "muted")]
        notes.append(Text(f"{minutes}:{seconds:02}", "muted"))
    elif row.idle_steps and row.idle_steps > 1:
        notes.append(Text(f"unused {row.idle_steps} steps", "muted"))
        return notes
    if row.score is not None:
        notes.append(Text(f"{row.score:.2f}", "secondary"))
    if row.kind == "pin" or (row.kind in KIND_LABELS and not flags):
        notes.append(Text(KIND_LABELS[row.kind], "primary" if row.kind == "pin" else "muted"))
    return notes


def _entry_sides(entry: Entry) -> tuple[Text, Text]:
    active = entry.state == "active"
    label = Text(f"{entry.label:<{LABEL_WIDTH}}", ENTRY_STYLES[entry.kind] if active else "muted")
    left = Text.assemble(
        label, one_line(entry.text, "" if active else "muted" if entry.state in ("done", "ended") else "overruled")
    )
    if not active:
        return left, Text(entry.state, "muted")
    notes = [Text("enforced", "success") if entry.enforced else Text("asks", "warning")] if entry.paths else []
    if entry.author == "model":
        notes.append(Text("inferred" if entry.confidence >= SURE else "inferred?", "muted"))
    return left, Text(" ").join(notes)


def details(row: Row) -> list[Text]:
    """Why the row is there, for the one under the cursor."""
    if entry := row.entry:
        origin = "yours" if entry.author == "user" else f"inferred, confidence {entry.confidence:.2f}"
        effect = "Edits are refused in " if entry.enforced else "Until you enforce it, changes ask first in "
        return [
            one_line(entry.text, "bold"),
            *([one_line(effect + ", ".join(entry.paths))] if entry.paths else []),
            dotted(entry.id, f"for the {entry.scope}", origin, entry.source, entry.quote and f"“{entry.quote}”"),
            *([one_line(f"Overruled by {entry.successor}", "muted")] if entry.successor else []),
        ]
    state = {"live": "", "expired": "Sent until the next repack: ", "gone": "No longer sent: "}[row.state]
    score = "" if row.score is None else f"score {row.score:.2f}"
    facts = dotted(row.id, f"{row.tokens:,} tokens", score, *row.flags, row.version and f"version {row.version[:10]}")
    return [one_line(row.title, "bold"), one_line(state + row.explanation), facts]


def commands(row: Row) -> dict[str, str]:
    """The slash command behind each action that suits the row."""
    if not row.id:
        return {}
    offered = {"open": f"/open {row.id}"}
    if entry := row.entry:
        if entry.state != "active":
            return offered | {"restore": f"/restore {row.id}"}
        offered |= {"edit": f"/amend {row.id}", "drop": f"/drop {row.id}"}
        offered |= {"enforce": f"/enforce {row.id}"} if entry.paths and not entry.enforced else {}
        return offered | ({"done": f"/done {row.id}"} if entry.kind in ("goal", "open") else {})
    if row.state != "live":
        offered["restore"] = f"/restore {row.id}"
    if row.state != "gone" and (row.kind == "pin" or "kept" in row.flags):
        offered["pin"] = f"/unpin {row.id}"
    elif row.kind in ("code", "reference", "pin") and row.source:
        offered["pin"] = f"/pin {row.title if row.kind != 'reference' else row.source}"
    if row.state != "gone" and row.layer and row.kind != "pin" and "kept" not in row.flags:
        offered["keep"] = f"/keep {row.id}"
    return offered | ({"drop": f"/drop {row.id}"} if row.state != "gone" else {})
