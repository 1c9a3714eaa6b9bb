"""One line of plain words for what happened, the same in every front end. Each result is safe to print."""

import math
import time

from harness.records.events import Captured, EntrySet, Event, FileChanged, Repacked, Told, ToolFinished, TurnEnded
from harness.records.items import Entry
from harness.records.text import clip, counted, dollars, printable, thousands
from harness.session.protocol import Notice, Retrying, Signal, Status

PLACEHOLDER = "Ask anything, @file, /command, !shell"
SUBJECT_LENGTH = 100
ENDINGS = {"interrupted": "Interrupted", "limit": "Stopped at a limit", "error": "Stopped by an error"}


def line(event: Event | Signal) -> str:
    """Empty for an event that needs no line of its own."""
    match event:
        case ToolFinished():
            return f"{tool_call(event.tool, event.subject)}  {tool_outcome(event)}".rstrip()
        case Repacked():
            return repack(event)
        case FileChanged():
            return file_change(event)
        case Captured(item) if item.kind == "pin":
            return one_line(f"Pinned {item.title} ({thousands(item.tokens)} tokens)")
        case EntrySet():
            return entry(event.entry)
        case Retrying():
            return retry(event)
        case TurnEnded():
            return ending(event)
        case Told() | Notice():
            return printable(event.text)
    return ""


def tool_call(tool: str, subject: str) -> str:
    return f"{one_line(tool):<5} {one_line(subject, SUBJECT_LENGTH)}"


def tool_outcome(event: ToolFinished) -> str:
    summary = one_line(event.summary)
    if event.status == "ok" or (event.status == "failed" and summary) or event.status in summary.lower():
        return summary
    status = "outcome unknown" if event.status == "unknown" else event.status
    return f"{status}: {summary}" if summary else status


def repack(event: Repacked) -> str:
    """Empty for a session's first layout."""
    if not event.before:
        return ""
    left = f", {counted(len(event.left), 'item')} removed" if event.left else ""
    return one_line(f"Repacked {thousands(event.before)} → {thousands(event.after)} tokens{left}: {event.reason}")


def file_change(event: FileChanged) -> str:
    """Empty when the model made the change, or had none of the changed lines in view."""
    if event.summary:
        return one_line(event.summary)
    return one_line(f"{event.path} changed; the model has the new text.") if event.notice else ""


def entry(noted: Entry) -> str:
    state = "" if noted.state == "active" else f" ({noted.state})"
    return one_line(f"{noted.label}: {noted.text}{state} [{noted.id}]")


def retry(signal: Retrying) -> str:
    return one_line(f"Retrying in {max(0, math.ceil(signal.until - time.time()))} s: {signal.reason}")


def ending(event: TurnEnded) -> str:
    """Empty for a turn that simply finished."""
    return printable(": ".join(filter(None, [ENDINGS.get(event.outcome), event.reason])))


def status(now: Status) -> str:
    """The model, the window's use, the cached share and the spend, as far as they are known."""
    parts = [
        " ".join(filter(None, [now.model.rpartition("/")[2], now.effort])),
        f"{thousands(now.manifest.total)}/{thousands(now.manifest.window)}" if now.manifest else "",
        f"{now.cached:.0%} cached" if now.cached is not None else "",
        dollars(now.cost) if now.cost is not None else "",
    ]
    return one_line(" · ".join(filter(None, parts)))


def one_line(text: str, length: int = 300) -> str:
    return clip(printable(text[: length * 8]), length)
