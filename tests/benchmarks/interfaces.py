"""Launches, steps and commands through each interface, on a project and on ten copies of it.

python -m tests.benchmarks.interfaces [FOLDER]      by default, some packages of the standard library
"""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from harness.config.settings import McpServer
from harness.serve.tokens import Tokens
from harness.session.mcp_client import McpClients
from tests.serve.servers import serving
from tests.support.providers import Provider, call, say
from tests.tui.terminal import HARNESS, Terminal

ROUNDS = 12
PACKAGES = ("asyncio", "email", "idlelib", "importlib", "json", "logging", "unittest", "xml")
QUERIES = ("parse a header value", "cancel a running task", "rotate the log file", "escape html", "retry on timeout")


class Model:
    """Asks for each kind of step in turn, and notes how long the next request took to come."""

    def __init__(self, files):
        self.waits, self.first, self._replied = defaultdict(list), None, None
        steps = [
            {
                "read": call("read", path=name, limit=120),
                "grep": call("bash", command=f"grep -n 'def ' {name} | head -20"),
                "write": call("write", path=f"notes/{time.time_ns()}.py", content="x = 1\n" * 30),
                "command": call("bash", command="touch notes/stamp"),
            }
            for name in files
        ]
        self._script = [pair for step in steps for pair in step.items()]

    def __call__(self, _):
        now = time.monotonic()
        self.first = self.first or now
        if self._replied:
            self.waits[self._replied[0]].append(now - self._replied[1])
        kind, answer = self._script.pop(0) if self._script else ("", say("Finished-now."))
        self._replied = kind, time.monotonic()
        return answer


def turn(interface, files):
    with Provider("openai", model := Model(files), side=say("{}")) as provider:
        flags = [*provider.flags, "--context-window", "200000", "--mode", "auto"]
        start = time.monotonic()
        if interface == "run":
            subprocess.run([HARNESS, "run", *flags, "go"], stdin=subprocess.DEVNULL, capture_output=True, check=True)
            ready = f"first request {model.first - start:.2f} s"
        else:
            with Terminal(*flags, *["--plain"] * (interface == "plain")) as terminal:
                terminal.receives("anything")
                ready = f"prompt {time.monotonic() - start:.2f} s"
                terminal.rest(8)
                terminal.type("go\r")
                terminal.receives("Finished-now")
                terminal.rest(0.5)
                terminal.type("/quit\r")
                terminal.exit_status()
    steps = ", ".join(f"{kind} {1000 * median(waits):.0f} ms" for kind, waits in model.waits.items())
    print(f"  {interface:<16}{ready}; a step: {steps}", flush=True)


def command(*words, runs=5):
    times = []
    for _ in range(runs):
        start = time.monotonic()
        subprocess.run([HARNESS, *words], capture_output=True, check=True)
        times.append(time.monotonic() - start)
    print(f"  {' '.join(words)[:15]:<16}{median(times):.2f} s", flush=True)


async def served(root):
    with serving(root) as address:
        servers = {
            "MCP on HTTP": McpServer(url=f"{address}/mcp", headers={"Authorization": f"Bearer {Tokens(root).issue()}"}),
            "MCP on stdio": McpServer(command=HARNESS, args=("mcp",), env=dict(os.environ)),
        }
        clients = McpClients(servers, root)
        for name in servers:
            times = defaultdict(list)
            for query in QUERIES:
                for tool in ("search_code", "search_knowledge", "recall", "session_summary"):
                    start = time.monotonic()
                    answer = await clients.call(name, tool, {} if tool == "session_summary" else {"query": query})
                    assert not answer.failed, answer.text
                    times[tool].append(1000 * (time.monotonic() - start))
            print(f"  {name:<16}" + ", ".join(f"{tool} {median(each):.0f} ms" for tool, each in times.items()))
        await clients.close()


def measure(sources, copies):
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update({f"XDG_{kind}_HOME": f"{folder}/{kind}" for kind in ("CONFIG", "DATA", "CACHE")})
        (settings := Path(folder, "CONFIG/harness/config.toml")).parent.mkdir(parents=True)
        settings.write_text("context_mode.layers.task.use_embedding = false")  # nothing is downloaded
        root = Path(folder, "project").resolve()
        for number in range(copies):
            for source in sources:
                shutil.copytree(source, root / f"copy{number}" / source.name, ignore=shutil.ignore_patterns("*.pyc"))
        shutil.copy(Path(__file__).parents[2] / "docs/context.md", root)
        os.chdir(root)
        subprocess.run("git init -q && git add -A", shell=True, check=True)
        print(f"{sum(path.is_file() for path in root.glob('copy*/**/*')):,} files")
        files = [
            str(path.relative_to(root)) for path in sorted(root.glob("copy0/**/*.py")) if path.stat().st_size > 8000
        ]
        command("index", runs=1)
        command("kb", "add", "context.md", runs=1)
        for interface in ("run", "run", "app", "plain"):  # the first run also takes the checkpoints' baseline
            turn(interface, files[:ROUNDS])
        for words in (
            ["--help"],
            ["sessions"],
            ["inspect"],
            ["kb", "search", "pins"],
            ["search", QUERIES[0]],
            ["export"],
        ):
            command(*words)
        asyncio.run(served(root))
        os.chdir("/")


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    given = [Path(name).resolve() for name in sys.argv[1:]]
    for size in (1, 10):
        measure(given or [Path(os.__file__).with_name(name) for name in PACKAGES], size)
