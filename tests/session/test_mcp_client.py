import asyncio
import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from harness.config.settings import McpServer
from harness.errors import HarnessError
from harness.session.mcp_client import McpClients, McpResult

SCRIPT = str(Path(__file__).with_name("mcp_server.py"))


def server(**options):
    return McpServer(command=sys.executable, args=(SCRIPT,), **options)


def running():
    return [child for child in psutil.Process().children(recursive=True) if SCRIPT in cmdline(child)]


def cmdline(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


@pytest.fixture
async def connect(root, capfd):
    made = []
    yield lambda **servers: made.append(McpClients(servers, root)) or made[-1]
    for clients in made:
        await clients.close()
    assert not running() and capfd.readouterr() == ("", "")


async def test_the_catalog_gives_schemas_only_on_demand(connect):
    clients = connect(one=server(), off=server(disabled=True), broken=McpServer(command="no-such-program"))
    assert not running()
    listing = await clients.catalog(None, None)
    assert listing.startswith("one:\n  echo: Does echo.\n") and "  whoami: " in listing and "words" not in listing
    assert "MCP server broken failed" in listing and "no-such-program" in listing and "off" not in listing
    assert '"words": {"type": "string"}' in await clients.catalog("one", "echo")
    with pytest.raises(HarnessError, match="no tool nope; it has: echo, hang"):
        await clients.catalog("one", "nope")
    with pytest.raises(HarnessError, match="no MCP server is named off"):
        await clients.call("off", "echo", {})


async def test_calls_share_one_process(connect):
    clients = connect(one=server())
    results = await asyncio.gather(*(clients.call("one", "echo", {"words": word}) for word in ("a", "中")))
    assert results == [McpResult("a", False), McpResult("中", False)] and len(running()) == 1
    assert await clients.call("one", "picture", {}) == McpResult("[image/png image, not shown]", True)


async def test_a_server_gets_its_own_variables_and_not_our_keys(connect, root, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ours")
    monkeypatch.setenv("GIVEN", "theirs")
    clients = connect(one=server(env={"A": "${GIVEN}", "B": "${UNSET:-b}"}), two=server(env={"A": "${UNSET}"}))
    seen = json.loads((await clients.call("one", "whoami", {})).text)
    assert (seen["env"]["A"], seen["env"]["B"], seen["folder"]) == ("theirs", "b", str(root))
    assert "OPENAI_API_KEY" not in seen["env"]
    assert "${UNSET}, which is not set" in await clients.catalog(None, None)


async def test_a_slow_call_times_out_and_the_server_lives_on(connect):
    clients = connect(one=server(timeout_seconds=2))
    before = await clients.call("one", "whoami", {})
    with pytest.raises(HarnessError, match="MCP server one gave no answer in 2 s"):
        await clients.call("one", "hang", {})
    assert await clients.call("one", "whoami", {}) == before


async def test_a_server_that_never_starts_is_stopped(connect):
    with pytest.raises(HarnessError, match="MCP server one gave no answer"):
        await connect(one=server(env={"DELAY": "300"}, timeout_seconds=0.3)).catalog("one", None)


async def test_a_dead_server_is_quoted_and_started_again(connect):
    clients = connect(one=server())
    with pytest.raises(HarnessError, match=r"MCP server one failed.*out of cheese"):
        await clients.call("one", "die", {})
    assert (await clients.call("one", "echo", {"words": "back"})).text == "back"


async def test_cancelling_a_call_harms_nothing(connect):
    clients = connect(one=server(env={"DELAY": "0.3"}))
    for _ in ("while it starts", "while it works"):
        call = asyncio.create_task(clients.call("one", "hang", {}))
        while not running():
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.05)
        call.cancel()
        assert (await clients.call("one", "echo", {"words": "fine"})).text == "fine"
        assert call.cancelled() and len(running()) == 1


async def test_what_a_server_started_ends_with_it(connect):
    await (clients := connect(one=server(env={"CHILD": "1"}))).catalog("one", None)
    processes = running()
    assert len(processes) == 2
    await clients.close()
    psutil.wait_procs(processes, timeout=0.5)
    assert not any(map(cmdline, processes))


async def test_a_version_mismatch_is_named(connect):
    with pytest.raises(HarnessError, match=r"MCP server one failed.*version.*1999-01-01"):
        await connect(one=server(env={"VERSION": "1999-01-01"})).catalog("one", None)


def test_the_sdk_is_imported_on_first_use():
    code = "import sys, harness.session.mcp_client; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
