"""`harness doctor`: checks the set-up, a line for each part, and says how to mend what is wrong."""

import argparse
import shutil
import sqlite3
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from harness.errors import HarnessError
from harness.records.text import clip, counted, printable

if TYPE_CHECKING:
    from harness.config import Settings
    from harness.store.catalog import Catalog

MCP_SECONDS = 20  # the first `npx` of a server downloads it
FULL_DISK, LOW_DISK = 50e6, 1e9  # bytes free
SERVER_SECONDS = 3
FINDING_LENGTH = 600


class Finding(NamedTuple):
    level: Literal["ok", "note", "FAIL"]
    text: str


Findings = AsyncIterator[Finding]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="NAME", help="check this model, not the one in the settings")
    parser.add_argument("--api-base", metavar="URL", help="its server's address")


def run(args: argparse.Namespace) -> int:
    import asyncio

    given = {"model": args.model, "api_base": args.api_base}
    flags = {name: value for name, value in given.items() if value}
    return asyncio.run(_examine(Path.cwd(), flags))


async def _examine(root: Path, flags: dict[str, Any]) -> int:
    from harness.config import Settings, load_settings
    from harness.secrets.settings import secrets_for

    settings, has_failed = Settings(**flags), False
    with suppress(HarnessError, OSError):  # the first check reports it, and the others go on with the defaults
        settings = load_settings(root, flags)
    mask = secrets_for(root, settings).mask
    for name, check in CHECKS.items():
        async for level, text in _survived(check(root, settings)):
            print(f"{level:<5} {name:<11} {clip(printable(mask(text)), FINDING_LENGTH)}", flush=True)
            has_failed |= level == "FAIL"
    return int(has_failed)


async def _survived(findings: Findings) -> Findings:
    """A check's findings, with an error as one more of them."""
    try:
        async for finding in findings:
            yield finding
    except (HarnessError, OSError) as error:
        yield Finding("FAIL", str(error))


async def _settings(root: Path, _: "Settings") -> Findings:
    from harness.config import load_settings
    from harness.config.loading import project_file, untrusted_settings, user_file

    load_settings(root)
    files = [str(file) for file in (user_file(), project_file(root)) if file.is_file()]
    yield Finding("ok", ", ".join(files) or f"the defaults; yours would go in {user_file()}")
    withheld = untrusted_settings(root)
    if withheld:
        yield Finding("note", f"ignored until `harness config trust`: {', '.join(withheld)}")


async def _model(_: Path, settings: "Settings") -> Findings:
    from harness.agent.startup import with_a_model
    from harness.llm.discovery import served_models
    from harness.llm.model import Model
    from harness.llm.providers import provider
    from harness.llm.route import OLLAMA, Route

    chosen = await with_a_model(settings)
    if not chosen.model:
        raise HarnessError(
            "none found; set a provider's key (such as ANTHROPIC_API_KEY), start Ollama, llama.cpp or LM Studio, "
            "or run `harness` to choose one"
        )
    route = Route.of(chosen.model, chosen.api_base)
    route.address()  # raises if it needs a key that is not set
    account, model = provider(route.prefix), Model(chosen.model, chosen.api_base, chosen.context_window)
    key = f"{account.label}'s key is set" if account.keys else "no key is set"
    yield Finding("ok", f"{chosen.model} at {route.host}; {(await model.info()).window:,} tokens; {key}; not called")
    if route.api_base and route.local and route.compatible:
        served = [each.name.partition("/")[2] for each in await served_models(route.api_base)]
        if not (served or await _listens(route.api_base)):
            raise HarnessError(f"nothing answers at {route.host}; start the server, or correct `api_base`")
        if route.prefix == OLLAMA and not {route.model, f"{route.model}:latest"} & set(served):
            raise HarnessError(f"Ollama has no {route.model} that calls tools; try `ollama pull {route.model}`")
    for warning in await model.warnings():
        yield Finding("note", warning)


async def _listens(api_base: str) -> bool:
    """Some servers list no models, or only for a key."""
    import httpx

    from harness.llm.servers import http_client

    with suppress(httpx.HTTPError):
        async with http_client(api_base, timeout=SERVER_SECONDS) as client:
            await client.get(api_base)
            return True
    return False


async def _sandbox(_: Path, settings: "Settings") -> Findings:
    from harness.workspace.exec.sandbox import probe

    if not settings.permissions.sandbox:
        yield Finding("note", "off: `permissions.sandbox` is false")
        return
    status = await probe()
    if status.on:
        yield Finding("ok", status.text)
    else:
        yield Finding("note", f"{status.text}. Approved commands can write anywhere. {status.remedy}".strip())


async def _sqlite(*_: object) -> Findings:
    from harness.retrieval.knowledge.database import NO_FTS5, has_fts5

    if has_fts5():
        yield Finding("ok", f"{sqlite3.sqlite_version}, with FTS5")
    else:
        yield Finding("FAIL", NO_FTS5)


async def _index(root: Path, settings: "Settings") -> Findings:
    from harness.retrieval.code.index import CodeIndex

    with closing(CodeIndex(root, settings)) as index:
        status = index.status()
        if index.ready:
            yield Finding("ok", status)
        else:
            yield Finding("note", f"{status}; a session or `harness index` builds it")


async def _embeddings(_: Path, settings: "Settings") -> Findings:
    from harness.llm.route import Route
    from harness.retrieval.code.model import model_for

    model = model_for(settings.retrieval)
    if not settings.context_mode.layers.task.use_embedding:
        yield Finding("ok", "off: `use_embedding` is false")
    elif not model.local:
        Route.of(model.name, settings.retrieval.embedding_api_base).address()
        yield Finding("ok", f"{model.name}; not called")
    elif model.present:
        yield Finding("ok", f"{model.name}, on this machine")
    else:
        yield Finding("note", f"{model.name} is not downloaded, so search is lexical; `harness index` fetches it")


async def _knowledge(root: Path, settings: "Settings") -> Findings:
    from harness.retrieval.knowledge.base import Knowledge

    with closing(Knowledge(root, settings)) as knowledge:
        problem = knowledge.problem()
        if problem:
            yield Finding("FAIL", problem)
        else:
            yield Finding("ok", knowledge.status())


async def _mcp(root: Path, settings: "Settings") -> Findings:
    """Servers that await trust are not in `settings`, so none of them is started."""
    import asyncio

    from msgspec.structs import replace

    from harness.session.mcp_client import McpClients

    async def examined(name: str) -> Finding:
        try:
            tools = (await clients.catalog(name)).count("\n")
        except HarnessError as error:
            return Finding("FAIL", f"{error}; mend [mcpServers.{name}], or set `disabled = true` there")
        return Finding("ok", f"{name}: {counted(tools, 'tool')}")

    servers = {
        name: replace(server, timeout_seconds=min(server.timeout_seconds, MCP_SECONDS))
        for name, server in settings.mcp_servers.items()
        if not server.disabled
    }
    clients = McpClients(servers, root)
    try:
        findings = await asyncio.gather(*map(examined, servers))
    finally:
        await clients.close()
    for finding in findings or [Finding("ok", "no servers")]:
        yield finding


async def _sessions(root: Path, _: "Settings") -> Findings:
    from harness.store.catalog import Catalog

    catalog = Catalog(root)
    sound = 0
    for summary in catalog.summaries():
        problem = await _session_problem(catalog, summary.id)
        if not problem:
            sound += 1
        elif "is damaged" in problem:
            yield Finding("FAIL", f"{problem}; `harness sessions delete {summary.id}` removes it")
        else:
            yield Finding("FAIL", problem)
    yield Finding("ok", f"{counted(sound, 'session')} in good order")


async def _session_problem(catalog: "Catalog", id: str) -> str:
    from harness.store.sqlite import check_integrity

    try:
        async with catalog.find(id) as session:
            await session.events()
        with closing(sqlite3.connect(session.path)) as database:
            check_integrity(database)
    except HarnessError as error:
        return str(error)
    except sqlite3.Error as error:
        return f"session {id} is damaged: {error}"
    return ""


async def _folders(root: Path, _: "Settings") -> Findings:
    from harness.config import cache_folder, data_folder

    for kind, locate in (("data", data_folder), ("cache", cache_folder)):
        fix = f"or point XDG_{kind.upper()}_HOME elsewhere"
        try:
            folder = locate(root)
            with tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
                trial.write(b".")
        except OSError as error:
            yield Finding("FAIL", f"cannot write: {error}; mend that, {fix}")
            continue
        free = shutil.disk_usage(folder).free
        text = f"{kind} in {folder}, {free / 1e9:,.2f} GB free"
        if free < LOW_DISK:
            yield Finding("FAIL" if free < FULL_DISK else "note", f"{text}; make room, {fix}")
        else:
            yield Finding("ok", text)


CHECKS: dict[str, Callable[[Path, "Settings"], Findings]] = {
    "settings": _settings,
    "model": _model,
    "sandbox": _sandbox,
    "sqlite": _sqlite,
    "code index": _index,
    "embeddings": _embeddings,
    "knowledge": _knowledge,
    "mcp": _mcp,
    "sessions": _sessions,
    "folders": _folders,
}
