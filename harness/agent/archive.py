"""A stored session as other programs may read it."""

from pathlib import Path

from harness.context import speech, summary
from harness.context.fold import memory_of
from harness.store.catalog import Catalog
from harness.tools import recall as recalling


async def session_summary(root: Path, session: str | None) -> str:
    async with Catalog(root).find(session) as stored:
        memory = memory_of(await stored.events())
    entries = [summary.entry_line(entry) for entry in memory.entries.values() if entry.state != "retired"]
    messages = (tracked.item for tracked in memory.of_kind("message") if not tracked.is_dropped)
    sections = {
        "Notes": "\n".join(entries),
        "The user's words": "\n".join(f"{item.id}: {speech.spoken(item.text)}" for item in messages),
        "Files changed": summary.changed_files(memory),
    }
    blocks = (f"## {title}\n{body}" for title, body in sections.items() if body)
    return "\n\n".join([f"# {stored.summary.title} ({stored.id})", *blocks])


async def recall(
    root: Path, session: str | None, id: str | None, query: str | None, offset: int | None, limit: int | None
) -> str:
    arguments = recalling.RecallArguments(id or "", query or "", offset or 1, limit or 0)
    async with Catalog(root).find(session) as stored:
        return await recalling.recall(memory_of(await stored.events()), stored, arguments)
