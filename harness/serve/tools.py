"""The MCP tools. The SDK negotiates the protocol version."""

import json
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from harness.serve.service import Access, Json, Service

INSTRUCTIONS = "Read-only context for one software project. Cite a knowledge passage by its id, as in [k12]."


def mcp_server(service: Service, access_of: Callable[[Context[Any, Any]], Access], whole_project: bool) -> MCPServer:
    """Without `whole_project`, only the knowledge tools are listed. Each call's access is checked all the same."""
    server = MCPServer("harness", version=version("harness"), instructions=INSTRUCTIONS, log_level="ERROR")
    tool = server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False), structured_output=False)

    async def text(pending: Awaitable[Json | str]) -> str:
        try:
            answer = await pending
        except Exception as error:
            raise ToolError(service.explain(error)) from error  # the SDK hides the text of any other exception
        if isinstance(answer, str):
            return answer
        return json.dumps(answer, ensure_ascii=False)

    @tool
    async def search_knowledge(
        context: Context[Any, Any], query: str, limit: int | None = None, collection: str = "", debug: bool = False
    ) -> str:
        """Find the passages of the project's specs, guides and rules that answer a question."""
        return await text(service.knowledge(access_of(context), query, collection, limit, debug))

    @tool
    async def read_passage(context: Context[Any, Any], id: str, collection: str = "") -> str:
        """Read the whole of a passage that search_knowledge found, by an id such as k12."""
        return await text(service.passage(access_of(context), id, collection))

    if not whole_project:
        return server

    @tool
    async def search_code(context: Context[Any, Any], query: str, limit: int | None = None, debug: bool = False) -> str:
        """Find the files and symbols that a question, a name or a bug report is about."""
        return await text(service.code(access_of(context), query, limit, debug))

    @tool
    async def session_summary(context: Context[Any, Any], session: str = "") -> str:
        """The goals, decisions, prohibitions and open items of a harness session; the latest by default."""
        return await text(service.summary(access_of(context), session or None))

    @tool
    async def recall(
        context: Context[Any, Any],
        id: str = "",
        query: str = "",
        session: str = "",
        offset: int | None = None,
        limit: int | None = None,
    ) -> str:
        """Read output that a session stored, by an id such as r12, or search it. Offset and limit count lines."""
        return await text(service.recall(access_of(context), session or None, id or None, query or None, offset, limit))

    return server
