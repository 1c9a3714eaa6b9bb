"""Searches the project's code and knowledge."""

import asyncio
from typing import Literal, get_args

from msgspec import Struct

from harness.retrieval.project import Retrieval
from harness.tools.bench import Call
from harness.tools.tool import Result, Tool

Kind = Literal["code", "definition", "callers", "knowledge"]
SYMBOLS_A_HIT = 5
MOST_PLACES = 40


class Arguments(Struct):
    query: str
    kind: Kind = "code"


async def run(call: Call, arguments: Arguments) -> Result:
    call.begin()
    text = await asyncio.to_thread(_search, call.bench.library, arguments.query, arguments.kind)
    return Result(text or "Nothing found.")


def _search(library: Retrieval, query: str, kind: Kind) -> str:
    if kind == "knowledge":
        from harness.retrieval.knowledge.passages import cited_text

        found = library.knowledge.search(query)
        return "\n\n".join(filter(None, [cited_text(found), found.problem]))
    index = library.searchable()
    if kind == "code":
        lines = []
        for hit in index.search(query):
            lines.append(hit.path)
            lines += [f"  {symbol.first}-{symbol.last} {symbol.signature}" for symbol in hit.symbols[:SYMBOLS_A_HIT]]
        return "\n".join(lines)
    places = index.definitions(query) if kind == "definition" else index.callers(query)
    lines = [f"{place.path}:{place.first}-{place.last} {place.signature}" for place in places]
    return "\n".join(lines[:MOST_PLACES] + [f"and {len(lines) - MOST_PLACES} more"] * (len(lines) > MOST_PLACES))


SEARCH = Tool(
    "search",
    "Find code by description, a symbol's definition or callers, or project knowledge.",
    Arguments,
    {"query": "string", "kind": {"type": "string", "enum": list(get_args(Kind))}},
    lambda arguments: arguments.query,
    run,
)
