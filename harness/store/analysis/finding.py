"""Which requests held a piece of text. Requests share their stored pieces, and each piece is read only once."""

import json
import re
from typing import NamedTuple

from harness.errors import HarnessError
from harness.records.text import clip, well_formed
from harness.store.analysis.steps import Timeline
from harness.store.session import Session

BATCH = 500
TEXT_OPENS = re.compile(r'"(?:content|text|output)": ?"')
TEXT_CLOSES = re.compile(r'\n|"\}[\]}]*,? ?$|", ?"cache_control"')
CODE_POINT = re.compile(r"\\u([0-9a-fA-F]{4})")


class Sightings(NamedTuple):
    steps: list[int]  # in order, summary calls too
    last: int | None  # the latest in the conversation itself
    excerpt: str  # the line that held the text there


def spellings(text: str) -> set[str]:
    """In lower case: as typed, and as it is written inside a tool call's JSON arguments."""
    return {text.lower(), *(json.dumps(text, ensure_ascii=escaped)[1:-1].lower() for escaped in (True, False))}


async def find_text(session: Session, timeline: Timeline, text: str) -> Sightings:
    """Ignores case, and space around the text."""
    if not (text := text.strip()) or "\n" in text:
        raise HarnessError("give one line, or a part of one, to find")
    wanted = spellings(text)
    wholes = await _children(session, {step.sent.body for step in timeline.steps.values()})
    groups = await _children(session, set().union(*wholes.values()))
    pieces = list(set().union(*groups.values()))
    excerpts: dict[str, str] = {}
    for start in range(0, len(pieces), BATCH):
        keys = pieces[start : start + BATCH]
        for key, piece in zip(keys, await session.nodes(keys), strict=True):
            if excerpt := _excerpt(_unescaped(piece), wanted):
                excerpts[key] = excerpt
    holding = {key for key, members in groups.items() if not excerpts.keys().isdisjoint(members)}
    steps = [step for step in timeline.steps.values() if not holding.isdisjoint(wholes[step.sent.body])]
    if not steps:
        return Sightings([], None, "")
    last = next((step for step in reversed(steps) if not step.is_summary), None)
    found = [key for group in wholes[(last or steps[-1]).sent.body] for key in groups[group] if key in excerpts]
    return Sightings([step.number for step in steps], last.number if last else None, excerpts[found[-1]])


async def _children(session: Session, keys: set[str]) -> dict[str, list[str]]:
    ordered = list(keys)
    return {key: node.split() for key, node in zip(ordered, await session.nodes(ordered), strict=True)}


def _unescaped(piece: str) -> str:
    """A piece is a stretch of JSON, which no parser would take."""
    text = piece.replace("\\\\", "\0").replace("\\n", "\n").replace("\\t", "\t").replace('\\"', '"')
    if "\\u" in text:
        text = well_formed(CODE_POINT.sub(lambda found: chr(int(found[1], 16)), text))
    return text.replace("\\r", "").replace("\0", "\\")


def _excerpt(text: str, wanted: set[str]) -> str:
    folded = text.lower()
    at = max(folded.rfind(spelling) for spelling in wanted)
    if at < 0:
        return ""
    start = max(text.rfind("\n", 0, at) + 1, at - 60)
    start = max([start, *(opening.end() for opening in TEXT_OPENS.finditer(text, start, at))])
    return clip(TEXT_CLOSES.split(text[start : at + 300], maxsplit=1)[0], 160) or "…"
