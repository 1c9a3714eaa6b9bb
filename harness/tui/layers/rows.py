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
MARGINS = 4  # cells of a line that are neither label, text nor notes
TOKENS_WIDTH = 5
METER_WIDTH = 4
VERSION_LENGTH = 10
LINES = re.compile(r":(\d+)-(\d+)")
ENTRY_STYLES = {"goal": "primary", "decision": "secondary", "prohibition": "error", "open": "warning"}
KIND_LABELS = {"pin": "pinned", "code": "read", "reference": "ref", "passage": "doc", "prose": "said"}
SESSION_LABELS = {"message": "You", "reply": "Model", "changes": "Changed"}
FLAG_STYLES = {"stale": "warning", "kept": "success", "failure": "error", "refreshed": "muted", "edited": "muted"}
FLAG_LABELS = {"failure": "failed"}
KIND_ORDER = {"entry": 0, "pin": 0, "code": 1, "changes": 1, "reference": 2, "passage": 2, "frame": 9}
OTHER_KINDS_ORDER = 3
STATE_ORDER = {"live": 0, "expired": 1, "gone": 2}
NEWEST_FIRST = ("message", "reply", "prose", "output", "notice", "code")
QUIET_KINDS = ("frame", "prose", "notice")
STATE_WORDS = {"live": "", "expired": "Sent until the next repack: ", "gone": "No longer sent: "}


def by_layer(manifest: Manifest) -> list[list[Row]]:
    """What is in force comes first. Messages, prose and output read from the newest."""
    layers: list[list[Row]] = [[], [], [], []]
    for _, row in sorted(enumerate(manifest.rows), key=lambda pair: _order(*pair)):
        layers[row.layer].append(row)
    return layers


def _order(position: int, row: Row) -> tuple[int, int, float, int]:
    fading = STATE_ORDER[row.state]
    if row.entry and not row.entry.is_active:
        fading = STATE_ORDER["expired"]
    if row.state != "gone" and row.kind in NEWEST_FIRST:
        position = -position
    return fading, KIND_ORDER.get(row.kind, OTHER_KINDS_ORDER), -(row.score or 0), position


def one_a_file(held: list[Row]) -> dict[int, Row]:
    """By position, with the reads of a file merged into the latest."""
    groups: dict[object, list[int]] = {}
    for at, row in enumerate(held):
        key: object = at
        if row.kind == "code" and row.source:
            key = (row.source, row.state)
        groups.setdefault(key, []).append(at)
    return {group[0]: _merged([held[at] for at in group]) for group in groups.values()}


def _merged(reads: list[Row]) -> Row:
    if len(reads) == 1:
        return reads[0]
    title = f"{reads[0].source}{_lines_read(reads)} ×{len(reads)}"
    flags = tuple(flag for row in reads for flag in row.flags)
    return replace(reads[0], title=title, tokens=sum(row.tokens for row in reads), flags=flags)


def _lines_read(reads: list[Row]) -> str:
    """Such as ":1-20,40-60". Empty if one of them is of the whole file."""
    spans = [LINES.fullmatch(row.title, len(reads[0].source)) for row in reads]
    if not all(spans):
        return ""
    ranges: list[tuple[int, int]] = []
    for first, last in sorted((int(span[1]), int(span[2])) for span in spans if span):
        if ranges and first <= ranges[-1][1] + 1:
            first, earlier_last = ranges.pop()
            last = max(last, earlier_last)
        ranges.append((first, last))
    return ":" + ",".join(f"{first}-{last}" for first, last in ranges)


def worth_showing(held: Collection[Row]) -> int:
    """The model's words and what has expired would crowd a pane, so only the first few show until it is visited."""
    in_force = [row for row in held if row.state == "live" and row.kind not in ("prose", "reply")]
    return min(len(held), len(in_force) + FADING_ROWS)


def counts_down(row: Row, now: float) -> bool:
    return row.state == "live" and row.lifetime is not None and now < row.lifetime[1] and "kept" not in row.flags


@functools.lru_cache(256)
def draw(row: Row, look: Look, width: int, chosen: bool, spare: int, clock: int) -> list[Strip]:
    """One line, and up to `spare` more to show an entry whole. `clock` is the time, or 0 for no countdown."""
    left, right = _sides(row, clock)
    lefts = [left]
    room = width - right.cell_len - LABEL_WIDTH - MARGINS
    if row.entry and row.entry.is_active and room > LABEL_WIDTH:
        first, *more = left[LABEL_WIDTH:].wrap(look.console, room)
        if len(more) <= spare:
            lefts = [left[:LABEL_WIDTH] + first, *(Text(" " * LABEL_WIDTH) + line for line in more)]
    sides = [(Text(" ") + lefts[0], right)]
    sides += [(Text(" ") + text, Text()) for text in lefts[1:]]
    return marked(sides, look, width, chosen)


def marked(sides: list[tuple[Text, Text]], look: Look, width: int, chosen: bool) -> list[Strip]:
    lines = [look.line(left, width - 1, right + " ") for left, right in sides]
    if chosen:
        return look.shade(look.hang(lines, "›", "primary"), width, "chosen")
    return look.hang(lines, " ", "primary")


def _sides(row: Row, now: int) -> tuple[Text, Text]:
    if row.entry:
        return _entry_sides(row.entry)
    title = one_line(row.title, _title_style(row))
    if row.kind in SESSION_LABELS:
        title = Text.assemble((f"{SESSION_LABELS[row.kind]:<{LABEL_WIDTH}}", "muted"), title)
    if row.state == "gone" and row.id:
        return title, Text(f"gone · {one_line(row.id).plain}", "muted")
    if row.state == "gone":
        return title, Text("gone", "muted")
    if row.state == "expired":
        return title, Text("expired, still sent", "thought")
    tokens = Text(f"{thousands(row.tokens):>{TOKENS_WIDTH}}", "muted")
    return title, Text(" ").join([*_notes(row, now), tokens])


def _title_style(row: Row) -> str:
    if row.state == "gone":
        return "overruled"
    if row.state == "expired" or row.kind in QUIET_KINDS:
        return "muted"
    return ""


def _notes(row: Row, now: int) -> list[Text]:
    flag = _first_flag(row)
    notes = []
    if flag:
        notes.append(Text(FLAG_LABELS.get(flag, flag), FLAG_STYLES[flag]))
    if row.lifetime and now:
        start, end = row.lifetime
        if not flag:
            share_left = (end - now) / max(end - start, 1)
            notes.append(meter(share_left, METER_WIDTH, "muted"))
        minutes, seconds = divmod(math.ceil(end - now), 60)
        notes.append(Text(f"{minutes}:{seconds:02}", "muted"))
    elif row.idle_steps and row.idle_steps > 1:
        notes.append(Text(f"unused {row.idle_steps} steps", "muted"))
        return notes
    if row.score is not None:
        notes.append(Text(f"{row.score:.2f}", "secondary"))
    if row.kind == "pin":
        notes.append(Text(KIND_LABELS["pin"], "primary"))
    elif row.kind in KIND_LABELS and not flag:
        notes.append(Text(KIND_LABELS[row.kind], "muted"))
    return notes


def _first_flag(row: Row) -> str:
    for flag in FLAG_STYLES:
        goes_without_saying = flag == "kept" and row.kind == "pin"
        if flag in row.flags and not goes_without_saying:
            return flag
    return ""


def _entry_sides(entry: Entry) -> tuple[Text, Text]:
    label = f"{entry.label:<{LABEL_WIDTH}}"
    if entry.is_active:
        left = Text.assemble(Text(label, ENTRY_STYLES[entry.kind]), one_line(entry.text))
        return left, Text(" ").join(_entry_notes(entry))
    style = "overruled"
    if entry.state in ("done", "ended"):
        style = "muted"
    return Text.assemble(Text(label, "muted"), one_line(entry.text, style)), Text(entry.state, "muted")


def _entry_notes(entry: Entry) -> list[Text]:
    notes = []
    if entry.paths and entry.enforced:
        notes.append(Text("enforced", "success"))
    elif entry.paths:
        notes.append(Text("asks", "warning"))
    if entry.author == "model" and entry.confidence >= SURE:
        notes.append(Text("inferred", "muted"))
    elif entry.author == "model":
        notes.append(Text("inferred?", "muted"))
    return notes


def details(row: Row) -> list[Text]:
    """Why the row is there, for the one under the cursor."""
    if row.entry:
        return _entry_details(row.entry)
    score = ""
    if row.score is not None:
        score = f"score {row.score:.2f}"
    version = row.version and f"version {row.version[:VERSION_LENGTH]}"
    facts = dotted(row.id, f"{row.tokens:,} tokens", score, *row.flags, version)
    return [one_line(row.title, "bold"), one_line(STATE_WORDS[row.state] + row.explanation), facts]


def _entry_details(entry: Entry) -> list[Text]:
    lines = [one_line(entry.text, "bold")]
    paths = ", ".join(entry.paths)
    if entry.paths and entry.enforced:
        lines.append(one_line(f"Edits are refused in {paths}"))
    elif entry.paths:
        lines.append(one_line(f"Until you enforce it, changes ask first in {paths}"))
    origin = "yours"
    if entry.author != "user":
        origin = f"inferred, confidence {entry.confidence:.2f}"
    quote = entry.quote and f"“{entry.quote}”"
    lines.append(dotted(entry.id, f"for the {entry.scope}", origin, entry.source, quote))
    if entry.successor:
        lines.append(one_line(f"Overruled by {entry.successor}", "muted"))
    return lines


def commands(row: Row) -> dict[str, str]:
    """The slash command behind each action that suits the row."""
    if not row.id:
        return {}
    offered = {"open": f"/open {row.id}"}
    if row.entry:
        return offered | _entry_commands(row.id, row.entry)
    is_sent = row.state != "gone"
    is_held = row.kind == "pin" or "kept" in row.flags
    if row.state != "live":
        offered["restore"] = f"/restore {row.id}"
    if is_sent and is_held:
        offered["pin"] = f"/unpin {row.id}"
    elif row.source and row.kind == "reference":
        offered["pin"] = f"/pin {row.source}"
    elif row.source and row.kind in ("code", "pin"):
        offered["pin"] = f"/pin {row.title}"
    if is_sent and row.layer and not is_held:
        offered["keep"] = f"/keep {row.id}"
    if is_sent:
        offered["drop"] = f"/drop {row.id}"
    return offered


def _entry_commands(id: str, entry: Entry) -> dict[str, str]:
    if not entry.is_active:
        return {"restore": f"/restore {id}"}
    offered = {"edit": f"/amend {id}", "drop": f"/drop {id}"}
    if entry.paths and not entry.enforced:
        offered["enforce"] = f"/enforce {id}"
    if entry.kind in ("goal", "open"):
        offered["done"] = f"/done {id}"
    return offered
