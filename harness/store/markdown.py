"""A session as a Markdown document: the conversation, each tool call folded, and the summary as it ended."""

import html
import re
import time
from collections.abc import Iterable, Iterator

from harness.records.events import (
    Captured,
    EntrySet,
    Event,
    FileChanged,
    Repacked,
    Replied,
    Told,
    ToolFinished,
    TurnEnded,
    UserSaid,
    Withdrawn,
)
from harness.records.text import clip, counted, dollars, printable, thousands
from harness.store.session import Summary

FENCE = re.compile(r"^ {0,3}(`{3,}(?=[^`\n]*$)|~{3,})(.*)$", re.MULTILINE)
MARKUP = re.compile(r"[\\`*\[\]<>&]|(?<![^\W_])_|_(?![^\W_])")


def render(summary: Summary, events: Iterable[Event]) -> str:
    events = list(events)
    about = [
        f"Session {summary.id}",
        time.strftime("%Y-%m-%d %H:%M", time.localtime(summary.updated)),
        summary.model,
        counted(summary.turns, "turn"),
        counted(summary.steps, "step"),
        dollars(summary.cost) if summary.cost is not None else "",
    ]
    blocks = [f"# {_literal(summary.title or summary.id)}", _literal(" · ".join(filter(None, about)))]
    speaker = ""
    for event in events:
        now = "You" if isinstance(event, UserSaid) else speaker
        now = "Assistant" if isinstance(event, Replied) and event.purpose == "step" else now
        if now != speaker:
            blocks.append(f"## {(speaker := now)}")
        blocks += _blocks(event)
    if entries := {event.entry.id: event.entry for event in events if isinstance(event, EntrySet)}:
        lines = (f"- **{each.label}** {_literal(each.text)} ({each.state})" for each in entries.values())
        blocks += ["## Session summary", "\n".join(lines)]
    return printable("\n\n".join(blocks)) + "\n"


def _blocks(event: Event) -> Iterator[str]:
    match event:
        case UserSaid():
            yield _closed(event.typed or event.item.text)
        case Replied(purpose="step", reply=reply):
            if reply.reasoning and reply.reasoning.text.strip():
                yield _folded("Reasoning", reply.reasoning.text)
            if reply.text.strip():
                yield _closed(reply.text)
        case ToolFinished():
            title = [f"{event.tool} {event.subject}", event.summary, "" if event.status == "ok" else event.status]
            yield _folded(" · ".join(filter(None, title)), event.diff or event.item.text, "diff" if event.diff else "")
        case Captured(item) if item.kind == "pin":
            yield _aside(f"Pinned {item.title}")
        case Withdrawn():
            yield _aside(f"Message {event.id} was withdrawn, with all that followed it.")
        case FileChanged() if event.summary:
            yield _aside(event.summary)
        case Repacked() if event.before:
            yield _aside(f"Repacked {thousands(event.before)} → {thousands(event.after)} tokens: {event.reason}")
        case Told():
            yield _aside(event.text)
        case TurnEnded() if event.outcome != "done":
            yield _aside(f"The turn ended early ({event.outcome}). {event.reason}")


def _folded(title: str, text: str, syntax: str = "") -> str:
    text = printable(text).rstrip()
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return (
        f"<details><summary>{html.escape(clip(title, 200))}</summary>\n\n{fence}{syntax}\n{text}\n{fence}\n\n</details>"
    )


def _closed(text: str) -> str:
    """A code block that was left open would swallow the rest of the document."""
    fence = ""
    for marks, rest in FENCE.findall(text):
        if not fence:
            fence = marks
        elif marks.startswith(fence) and not rest.strip():
            fence = ""
    return f"{text.strip(chr(10))}\n{fence}".rstrip()


def _aside(text: str) -> str:
    return f"> {_literal(text)}"


def _literal(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", clip(printable(text), 1000))
