"""Calls the MCP servers in the user's settings. Nothing starts, and the SDK is not imported, until one is used."""

import asyncio
import importlib
import json
import logging
import os
import re
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, TypeVar

from harness.config.settings import McpServer
from harness.errors import HarnessError
from harness.records.text import clip

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult, ContentBlock, Tool

T = TypeVar("T")
MARK = "HARNESS_MCP_SERVER"
VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


@dataclass(frozen=True)
class McpResult:
    text: str
    failed: bool


class McpClients:
    def __init__(self, servers: dict[str, McpServer], root: Path) -> None:
        self._servers = {name: server for name, server in servers.items() if not server.disabled}
        self._root = root
        self._connections: dict[str, Connection] = {}
        self._closing: list[Connection] = []

    async def catalog(self, server: str | None = None, tool: str | None = None) -> str:
        """Every server's tools, or one server's, a line each; or the whole schema of one tool."""
        if server is None:
            listings = await asyncio.gather(*map(self._listing_or_problem, self._servers))
            return "\n".join(listings) or "No MCP server is set up."
        if tool is None:
            return await self._listing(server)
        tools = {each.name: each for each in await self._ask(server, _tools)}
        if tool not in tools:
            raise HarnessError(f"MCP server {server} has no tool {tool}; it has: {', '.join(tools)}")
        schema = json.dumps(tools[tool].input_schema, ensure_ascii=False)
        return f"{tool}: {tools[tool].description or ''}\nArguments: {schema}"

    async def call(self, server: str, tool: str, arguments: dict[str, Any]) -> McpResult:
        return _result(await self._ask(server, lambda client: client.call_tool(tool, arguments)))

    async def close(self) -> None:
        for name in list(self._connections):
            self._drop(name)
        if self._closing:
            await asyncio.wait([connection.task for connection in self._closing])

    async def _listing(self, name: str) -> str:
        tools = await self._ask(name, _tools)
        return "\n".join([f"{name}:", *(f"  {tool.name}: {clip(tool.description or '', 100)}" for tool in tools)])

    async def _listing_or_problem(self, name: str) -> str:
        try:
            return await self._listing(name)
        except HarnessError as error:
            return str(error)

    async def _ask(self, name: str, request: Callable[["Client"], Awaitable[T]]) -> T:
        if name not in self._servers:
            raise HarnessError(f"no MCP server is named {name}; there are: {', '.join(self._servers) or 'none'}")
        await asyncio.to_thread(_import_sdk)
        from mcp import MCPError
        from mcp.types import CONNECTION_CLOSED, INVALID_REQUEST

        server = self._servers[name]
        if name not in self._connections or self._connections[name].task.done():
            self._connections[name] = Connection(server, self._root)
        connection = self._connections[name]
        try:
            async with asyncio.timeout(server.timeout_seconds):
                return await request(await connection.client())
        except TimeoutError:
            problem = f"gave no answer in {server.timeout_seconds:g} s"
            alive = connection.ready.done()  # one slow call is no reason to lose the server's state
        except Exception as error:
            problem = f"failed: {_cause(error)}"
            lost = (CONNECTION_CLOSED, INVALID_REQUEST)  # the second is how a restarted HTTP server answers
            alive = isinstance(error, MCPError) and error.code not in lost and not connection.task.done()
        if not alive:
            problem += connection.last_words()
            if self._connections.get(name) is connection:
                self._drop(name)
        raise HarnessError(f"MCP server {name} {problem}")

    def _drop(self, name: str) -> None:
        connection = self._connections.pop(name)
        connection.stop()
        self._closing = [*(other for other in self._closing if not other.task.done()), connection]


class Connection:
    """A client in a task of its own: the SDK must be entered and left in one task, and callers get cancelled."""

    def __init__(self, server: McpServer, root: Path) -> None:
        from anyio import CancelScope

        self._scope = CancelScope()  # unlike Task.cancel, it lets the SDK finish stopping the process
        self._stderr: TextIO | None = None
        self._last_words = ""
        self.ready: asyncio.Future[Client | Exception] = asyncio.get_running_loop().create_future()
        self.task = asyncio.create_task(self._hold(server, root))

    async def client(self) -> "Client":
        outcome = await asyncio.shield(self.ready)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def stop(self) -> None:
        self._scope.cancel()

    def last_words(self) -> str:
        if self._stderr and not self._stderr.closed:
            file = self._stderr.fileno()
            tail = os.pread(file, 400, max(0, os.fstat(file).st_size - 400)).decode(errors="replace")
            self._last_words = f"; its stderr ends: {clip(tail, 400)}" if tail.strip() else ""
        return self._last_words

    async def _hold(self, server: McpServer, root: Path) -> None:
        failure: Exception = HarnessError("it was closed")
        try:
            with tempfile.TemporaryFile("w+") as self._stderr, self._scope:
                try:
                    async with _connect(server, root, self._stderr) as client:
                        self.ready.set_result(client)
                        await asyncio.Event().wait()
                finally:
                    self.last_words()
        except Exception as error:
            failure = error
        finally:
            if not self.ready.done():
                self.ready.set_result(failure)


@asynccontextmanager
async def _connect(server: McpServer, root: Path, stderr: TextIO) -> AsyncIterator["Client"]:
    import httpx2
    from mcp import Client, StdioServerParameters, stdio_client
    from mcp.client.streamable_http import streamable_http_client

    async def explain_refusal(response: httpx2.Response) -> None:
        if response.status_code in (401, 403):
            refusals.append(f"HTTP {response.status_code}; check the headers in its settings")

    refusals: list[str] = []
    async with AsyncExitStack() as stack:
        if server.command and server.type in (None, "stdio"):
            stack.callback(_kill_marked, mark := os.urandom(8).hex())
            process = StdioServerParameters(
                command=_expand(server.command),
                args=list(map(_expand, server.args)),
                env={name: _expand(value) for name, value in server.env.items()} | {MARK: mark},
                cwd=root / _expand(server.cwd or "."),
            )
            transport = stdio_client(process, stderr)
        elif server.url:
            headers = {name: _expand(value) for name, value in server.headers.items()}
            http = httpx2.AsyncClient(headers=headers, timeout=None, event_hooks={"response": [explain_refusal]})
            await stack.enter_async_context(http)
            transport = streamable_http_client(_expand(server.url), http_client=http, keep_open_on_network_error=True)
        else:
            raise HarnessError("its settings need a `command` (stdio) or a `url` (HTTP)")
        try:
            client = await stack.enter_async_context(Client(transport, validate_tool_results=False))
        except Exception as error:
            raise HarnessError(refusals[-1] if refusals else _cause(error)) from error
        yield client


def _kill_marked(mark: str) -> None:
    """The SDK leaves a server's children running if the server itself ends when asked."""
    import psutil

    for process in psutil.process_iter(["environ"]):
        if (process.info["environ"] or {}).get(MARK) == mark:
            with suppress(psutil.Error):
                process.kill()


def _import_sdk() -> None:
    importlib.import_module("mcp")
    logger = logging.getLogger("mcp")  # its tracebacks would land on the screen
    logger.handlers, logger.propagate = [logging.NullHandler()], False


def _expand(text: str) -> str:
    """`${NAME}` and `${NAME:-default}` keep tokens out of settings files."""

    def value(found: re.Match[str]) -> str:
        if (text := os.environ.get(found[1], found[2])) is None:
            raise HarnessError(f"its settings use ${{{found[1]}}}, which is not set")
        return text

    return VARIABLE.sub(value, text)


async def _tools(client: "Client") -> list["Tool"]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


def _result(result: "CallToolResult") -> McpResult:
    text = "\n".join(map(_text, result.content))
    if not text and result.structured_content is not None:
        text = json.dumps(result.structured_content, ensure_ascii=False)
    return McpResult(text, result.is_error)


def _text(block: "ContentBlock") -> str:
    if block.type == "text":
        return block.text
    if block.type == "resource":
        return getattr(block.resource, "text", f"[binary resource {block.resource.uri}, not shown]")
    if block.type == "resource_link":
        return f"[link to {block.name}: {block.uri}]"
    return f"[{block.mime_type} {block.type}, not shown]"


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    data = getattr(getattr(error, "error", None), "data", None)  # a version mismatch lists the server's versions here
    return clip(str(error) or type(error).__name__, 600) + (f" ({clip(str(data), 200)})" if data else "")
