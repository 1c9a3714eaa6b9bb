"""All MCP servers behind one tool, so that their number and schemas never touch the cached prefix."""

import json
from dataclasses import replace
from typing import Any

import msgspec

from harness.errors import HarnessError
from harness.tools.bench import Call
from harness.tools.tool import Result, Tool


class Arguments(msgspec.Struct):
    server: str
    tool: str = ""
    arguments: dict[str, Any] | str | None = None  # as JSON text: some providers reject an object without properties


async def run(call: Call, given: Arguments) -> Result:
    bench = call.bench
    if not given.tool or given.arguments in (None, ""):
        call.begin()
        return Result(await bench.mcp.catalog(given.server, given.tool or None), trimming="none")
    text = given.arguments if isinstance(given.arguments, str) else json.dumps(given.arguments, ensure_ascii=False)
    try:
        arguments = msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise HarnessError(f"`arguments` must be a JSON object: {error}") from None
    await bench.gate.foreign_tool(f"{given.server}/{given.tool}", text)
    await call.commit()
    answer = await bench.mcp.call(given.server, given.tool, arguments)
    return Result(answer.text or "(no output)", status="failed" if answer.failed else "ok", failure=answer.failed)


def offering(servers: list[str]) -> Tool[Arguments]:
    return replace(_MCP, description=f"{_MCP.description} Servers: {', '.join(servers)}.")


_MCP = Tool(
    "mcp",
    "With `server`, list its tools; with `tool` too, get its schema; with `arguments` (JSON) too, call it.",
    Arguments,
    {"server": "string", "tool": "string", "arguments": "string"},
    lambda given: f"{given.server} {given.tool}".strip(),
    run,
)
