"""Time for one knowledge search through each server interface, and eight reading processes beside a writer.

python -m tests.benchmarks.serving MANUALS [--size N]      (knowledge_corpus.py says what MANUALS is)
"""

import argparse
import asyncio
import http.client
import os
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

from harness.config import Settings
from harness.config.settings import McpServer
from harness.retrieval.knowledge.base import Knowledge
from harness.serve.tokens import Tokens
from harness.session.mcp_client import McpClients
from tests.benchmarks.knowledge_corpus import build
from tests.serve.servers import HARNESS, serving


async def measure(name: str, ask, questions: list[str]) -> None:
    times = []
    for question in questions:
        started = time.perf_counter()
        await ask(question)
        times.append((time.perf_counter() - started) * 1000)
    first, *rest = times
    spread = f"median {statistics.median(rest):.1f} ms, p95 {statistics.quantiles(rest, n=20)[-1]:.1f} ms"
    print(f"{name:<14}first {first:.0f} ms, then {spread}", flush=True)


async def interfaces(root: Path, questions: list[str]) -> None:
    headers = {"Authorization": f"Bearer {Tokens(root).issue()}"}
    started = time.perf_counter()
    with serving(root) as address:
        print(f"harness serve listens after {time.perf_counter() - started:.2f} s")
        connection = http.client.HTTPConnection(address.removeprefix("http://"))

        async def get(question: str) -> None:
            connection.request("GET", f"/context?{urlencode({'q': question})}", headers=headers)
            assert b'"passages"' in connection.getresponse().read()

        await measure("GET /context", get, questions[0::3])
        servers = {
            "MCP on HTTP": McpServer(url=f"{address}/mcp", headers=headers),
            "MCP on stdio": McpServer(command=HARNESS, args=("mcp",), env=dict(os.environ)),
        }
        clients = McpClients(servers, root)
        for at, name in enumerate(servers, 1):

            async def call(question: str, name: str = name) -> None:
                assert not (await clients.call(name, "search_knowledge", {"query": question})).failed

            await measure(name, call, questions[at::3])
        await clients.close()


def read(root: Path, questions: list[str]) -> list[str]:
    knowledge = Knowledge(root, Settings())
    return [
        found.problem
        for question in questions
        if (found := knowledge.search(question)).failed or "locked" in found.problem
    ]


def contention(root: Path, questions: list[str]) -> None:
    writes = 0
    with ProcessPoolExecutor(8) as pool:
        readers = [pool.submit(read, root, questions) for _ in range(8)]
        while not all(reader.done() for reader in readers):
            writes += 1
            (root / "busy.md").write_text("".join(f"# Rule {n}\nIt is {writes}.\n" for n in range(2000)))
            subprocess.run([HARNESS, "kb", "add", "busy.md"], cwd=root, check=True, capture_output=True)
    failures = [problem for reader in readers for problem in reader.result()]
    print(f"8 x {len(questions)} searches beside {writes} writes: {len(failures)} failed {set(failures) or ''}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manuals", type=Path)
    parser.add_argument("--size", type=int, default=100_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_DATA_HOME"] = os.environ["XDG_CONFIG_HOME"] = f"{scratch}/home"
        (root := Path(scratch, "project").resolve()).mkdir()
        questions = [question for question, _ in build(args.manuals, root / "corpus.jsonl", args.size, False)]
        subprocess.run([HARNESS, "kb", "add", "corpus.jsonl"], cwd=root, check=True)
        asyncio.run(interfaces(root, questions))
        contention(root, questions[:300])


if __name__ == "__main__":
    main()
