"""Searches the project's code and knowledge."""

import asyncio
from typing import Literal

from msgspec import Struct

from harness.retrieval.code.results import SymbolPlace
from harness.retrieval.project import Retrieval
from harness.session import needs
from harness.session.runtime import Runtime
from harness.tools.tool import Action, OnOutput, Result, Tool

SYMBOLS_A_HIT = 5
MOST_PLACES = 40


class SearchArguments(Struct):
    query: str
    kind: Literal["code", "definition", "callers", "knowledge"] = "code"


async def plan(runtime: Runtime, arguments: SearchArguments) -> Action:
    async def run(_: OnOutput) -> Result:
        text = await asyncio.to_thread(_search, runtime.retrieval, arguments)
        return Result(text or "Nothing found.")

    return Action(needs.Nothing(), run)


def _search(retrieval: Retrieval, arguments: SearchArguments) -> str:
    match arguments.kind:
        case "knowledge":
            return _passages(retrieval, arguments.query)
        case "definition":
            return _places(retrieval.searchable().definitions(arguments.query))
        case "callers":
            return _places(retrieval.searchable().callers(arguments.query))
        case "code":
            return _files(retrieval, arguments.query)


def _passages(retrieval: Retrieval, query: str) -> str:
    from harness.retrieval.knowledge.passages import cited_text

    found = retrieval.knowledge.search(query)
    return "\n\n".join(filter(None, [cited_text(found), found.problem]))


def _files(retrieval: Retrieval, query: str) -> str:
    lines = []
    for hit in retrieval.searchable().search(query):
        lines.append(hit.path)
        lines += [f"  {symbol.first}-{symbol.last} {symbol.signature}" for symbol in hit.symbols[:SYMBOLS_A_HIT]]
    return "\n".join(lines)


def _places(places: list[SymbolPlace]) -> str:
    lines = [f"{place.path}:{place.first}-{place.last} {place.signature}" for place in places[:MOST_PLACES]]
    if len(places) > MOST_PLACES:
        lines.append(f"and {len(places) - MOST_PLACES} more")
    return "\n".join(lines)


SEARCH = Tool(
    "search",
    "Find code by description, a symbol's definition or callers, or project knowledge.",
    SearchArguments,
    subject=lambda arguments: arguments.query,
    plan=plan,
    only_reads=True,
    is_slow=True,
)
