"""A small MCP server on stdio, of the handshake era. It uses no SDK, so it starts at once and can misbehave."""

import json
import os
import subprocess
import sys
import time

PAGES = {None: ["echo", "hang"], "2": ["die", "picture", "whoami"]}


def answer(method, params):
    if method == "initialize":
        version = os.environ.get("VERSION", "2025-06-18")
        return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": {"name": "t", "version": "1"}}
    if method == "tools/list":
        schema = {"type": "object", "properties": {"words": {"type": "string"}}}
        cursor = params.get("cursor")
        tools = [{"name": name, "description": f"Does\n{name}.", "inputSchema": schema} for name in PAGES[cursor]]
        return {"tools": tools} | ({} if cursor else {"nextCursor": "2"})
    if params["name"] == "die":
        sys.exit("out of cheese")
    if params["name"] == "picture":
        return {"content": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}], "isError": True}
    whoami = {"pid": os.getpid(), "folder": os.path.realpath("."), "env": dict(os.environ)}
    text = json.dumps(whoami) if params["name"] == "whoami" else params["arguments"]["words"]
    return {"content": [{"type": "text", "text": text}]}


if "CHILD" in os.environ:
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)", __file__])
print("a banner that is not JSON", flush=True)
print("starting up", file=sys.stderr, flush=True)
time.sleep(float(os.environ.get("DELAY", 0)))
for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params") or {}
    if "id" in request and params.get("name") != "hang":
        known = request["method"] in ("initialize", "tools/list", "tools/call")
        reply = {"result": answer(request["method"], params)} if known else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
