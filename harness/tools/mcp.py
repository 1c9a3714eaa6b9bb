"""All MCP servers behind one tool, so that their number and schemas never touch the cached prefix."""

import asyncio
import json
from typing import Any

import msgspec

from harness.errors import HarnessError
from harness.session import needs
from harness.session.runtime import Runtime
from harness.tools.tool import Action, OnOutput, Result, Tool


class McpArguments(msgspec.Struct):
    server: str
    tool: str = ""
    arguments: str | dict[str, Any] = ""  # offered as JSON text: some providers reject an object without properties


async def plan(runtime: Runtime, given: McpArguments) -> Action:
    servers = runtime.project.mcp

    async def describe(_: OnOutput) -> Result:
        return Result(await servers.catalog(given.server, given.tool or None), trimming="none")

    if given.arguments and not given.tool:
        raise HarnessError("Name the `tool` that these `arguments` are for.")
    if not given.tool or given.arguments == "":
        return Action(needs.Nothing(), describe)
    text = given.arguments
    if not isinstance(text, str):
        text = json.dumps(text, ensure_ascii=False)
    try:
        arguments = msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise HarnessError(f"`arguments` must be a JSON object: {error}") from None

    async def call(_: OnOutput) -> Result:
        checkpoints, turn = runtime.checkpoints, runtime.memory.turn
        await asyncio.to_thread(checkpoints.before_command, turn)  # a server may write in the project too
        try:
            answer = await servers.call(given.server, given.tool, arguments)
        finally:
            await asyncio.to_thread(checkpoints.after_command, turn, f"mcp {given.server} {given.tool}")
        return Result(answer.text or "(no output)", status="failed" if answer.failed else "ok", failure=answer.failed)

    return Action(needs.Calling(f"{given.server}/{given.tool}", text), call)


def offering(servers: list[str]) -> Tool[McpArguments]:
    return Tool(
        "mcp",
        "With `server`, list its tools; with `tool` too, get its schema; with `arguments` (JSON) too, call it. "
        f"Servers: {', '.join(servers)}.",
        McpArguments,
        subject=lambda given: f"{given.server} {given.tool}".strip(),
        plan=plan,
        only_reads=False,
        is_slow=True,
    )
