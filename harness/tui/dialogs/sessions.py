"""This project's sessions, and the inspector of the current one."""

import asyncio
import time
from pathlib import Path
from typing import TYPE_CHECKING

from harness.agent.sessions import delete_session, export_session, rename_session
from harness.records.text import counted, dollars
from harness.store.catalog import Catalog
from harness.store.session import Summary
from harness.tui.dialogs.base import Ask, Option, Picker, confirmed

if TYPE_CHECKING:
    from harness.tui.app import HarnessApp

KEYS = {"ctrl+r": "rename", "ctrl+e": "export", "ctrl+d": "delete"}


async def choose_session(app: "HarnessApp") -> None:
    engine = await app.opened()
    catalog = engine.catalog
    note, cursor = "", None
    while True:
        found = {summary.id: summary for summary in await asyncio.to_thread(catalog.summaries)}
        options = [_option(summary, summary.id == engine.session.id) for summary in found.values()]
        picked = await app.push_screen_wait(Picker("Sessions", options, note=note, current=cursor, keys=KEYS))
        if not picked:
            return
        summary, cursor, action = found[picked.value], picked.value, KEYS.get(picked.key)
        current = summary.id == engine.session.id
        if not action:
            if not current:
                app.submit(f"/resume {summary.id}")
            return
        note = ""
        if action == "rename" and (title := await app.push_screen_wait(Ask("Rename", value=summary.title))):
            if current:
                app.submit(f"/rename {title}")
                return
            await rename_session(catalog, summary.id, title, engine.secrets)
        elif action == "export":
            note = await _export(app, catalog, summary)
        elif action == "delete" and current:
            note = "This session is open. Start another with /new, then delete it."
        elif action == "delete" and await confirmed(app, f"Delete “{summary.title}”?", "Delete it for good"):
            await asyncio.to_thread(delete_session, engine.root, summary.id)
            note = f"Deleted “{summary.title}”"


async def inspect(app: "HarnessApp") -> None:
    from harness.tui.inspector.screen import InspectorScreen

    engine = await app.opened()
    if (step := await app.push_screen_wait(InspectorScreen(engine.session, app.offers("fork")))) is not None:
        app.submit(f"/fork {step}")


async def _export(app: "HarnessApp", catalog: Catalog, summary: Summary) -> str:
    note = "Markdown, or JSON Lines for a name that ends in .jsonl"
    if not (name := await app.push_screen_wait(Ask("Export to", note, f"{summary.id}.md"))):
        return ""
    async with catalog.find(summary.id) as session:
        await export_session(session, Path(name).expanduser())
    return f"Exported to {name}"


def _option(summary: Summary, current: bool) -> Option:
    cost = dollars(summary.cost) if summary.cost else ""
    facts = ["open now" if current else _age(summary.updated), counted(summary.turns, "turn"), cost]
    return Option(summary.id, summary.title, summary.problem or " · ".join(filter(None, facts)))


def _age(moment: float) -> str:
    seconds = time.time() - moment
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"
