"""Looking into project knowledge, and judging it."""

import asyncio

from harness.agent.slash.command import SlashCommand, SlashContext


async def explain(context: SlashContext, query: str) -> None:
    from harness.retrieval.knowledge.passages import cited_text

    memory, knowledge = context.runtime.memory, context.runtime.retrieval.knowledge
    if query:
        found = await asyncio.to_thread(knowledge.search, query)
    else:
        message = memory.find(memory.latest_message)
        found = await asyncio.to_thread(knowledge.lookup, message.item.text if message else "")
    parts = [await asyncio.to_thread(knowledge.status), found.problem, found.debug, cited_text(found)]
    context.show_page("Knowledge", "\n\n".join(filter(None, parts)))


async def useful(context: SlashContext, id: str) -> None:
    await asyncio.to_thread(context.runtime.retrieval.knowledge.mark, id, useful=True)
    context.answer(f"Marked {id} as useful.")


async def useless(context: SlashContext, id: str) -> None:
    await asyncio.to_thread(context.runtime.retrieval.knowledge.mark, id, useful=False)
    context.answer(f"Marked {id} as not useful.")


COMMANDS = (
    SlashCommand("kb", "[QUERY]", "Show how knowledge is searched for a query, or for your last message", explain),
    SlashCommand("useful", "ID", "Mark a passage as a good answer, for `harness kb tune`", useful),
    SlashCommand("useless", "ID", "Mark a passage as a poor answer", useless),
)
