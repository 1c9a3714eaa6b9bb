"""Looking into project knowledge, and judging it."""

import asyncio
from typing import TYPE_CHECKING

from harness.agent.protocol import Notice, Page
from harness.agent.slash.command import command

if TYPE_CHECKING:
    from harness.agent.engine import Engine


@command("kb [QUERY]", "Show how knowledge is searched for a query, or for your last message")
async def explain(engine: "Engine", query: str) -> None:
    from harness.retrieval.knowledge.passages import cited_text

    bench = engine.conversation.bench
    knowledge = bench.library.knowledge
    last = tracked.item.text if (tracked := bench.memory.find(bench.memory.latest_message)) else ""
    found = await asyncio.to_thread(lambda: knowledge.search(query) if query else knowledge.lookup(last))
    parts = [await asyncio.to_thread(knowledge.status), found.problem, found.debug, cited_text(found)]
    engine.signal(Page("Knowledge", "\n\n".join(filter(None, parts))))


@command("useful ID", "Mark a passage as a good answer, for `harness kb tune`")
async def useful(engine: "Engine", id: str) -> None:
    await _mark(engine, id, useful=True)


@command("useless ID", "Mark a passage as a poor answer")
async def useless(engine: "Engine", id: str) -> None:
    await _mark(engine, id, useful=False)


async def _mark(engine: "Engine", id: str, useful: bool) -> None:
    await asyncio.to_thread(engine.project.library.knowledge.mark, id, useful)
    engine.signal(Notice(f"Marked {id} as {'useful' if useful else 'not useful'}."))
