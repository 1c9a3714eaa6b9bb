"""Sessions that earlier releases stored must open whole, and go on."""

import asyncio
import json
import re
import shutil
from typing import get_args

import pytest
from msgspec.structs import replace

from harness.agent.engine import Engine
from harness.config import Settings, shipped_folder
from harness.demo.stage import demo_settings
from harness.frontend.replay import Replay
from harness.plain.headless import run_once
from harness.records.events import Event, Repacked, Replied, Sent, ToolFinished, UserSaid, tag_of
from harness.session.project import Launch
from harness.session.protocol import Notice, Submit
from harness.store.catalog import Catalog
from harness.store.schema import VERSION
from harness.store.transfer import export_lines, import_file
from tests.store.regenerate import DATABASES
from tests.support.providers import Provider, call, say

FIXTURES = [
    folder / f"lockout.v{version}.{suffix}"
    for version in range(1, VERSION + 1)
    for folder, suffix in ((shipped_folder("sessions"), "jsonl"), (DATABASES, "db"))
]


@pytest.fixture(params=FIXTURES, ids=lambda path: path.name)
async def stored(request, root):
    catalog = Catalog(root)
    if request.param.suffix == ".db":
        copy = shutil.copyfile(request.param, catalog.folder / "copy.db")
        copy.rename(copy.with_stem(catalog.summaries()[0].id))
    else:
        await import_file(catalog, request.param)
    return catalog.find()


async def test_it_opens_whole(stored):
    async with stored as session:
        events = await session.events()
        requests = [event for event in events if isinstance(event, Sent)]
        assert [sent.number for sent in requests] == list(range(1, session.summary.steps + 1))
        for sent in requests:
            assert json.loads(await session.text(sent.body))["messages"]
            assert sent.purpose == "summary" or (await session.manifest(sent.manifest)).tokens == sent.tokens
        results = [event for event in events if isinstance(event, ToolFinished)]
        failure = next(result.item for result in results if result.status == "failed")
        assert "Ran 22 tests" in await session.text(failure.original)
        everything = b"".join([line async for line in export_lines(session)]).decode()
    assert sum(isinstance(event, UserSaid) for event in events) == 3
    assert any(isinstance(event, Repacked) and event.left for event in events)
    assert not re.search(r"[\s\"']/\w+/", everything)  # an absolute path


async def test_it_resumes(stored, root, capsys):
    shutil.copytree(shipped_folder("sessions") / "demo" / "shop-api", root, dirs_exist_ok=True)
    script = [call("write", path="migrations/0003.sql", content="") + call("recall", query="ERROR: test"), say("Done.")]
    with Provider("anthropic", script, side=say("{}")) as provider:
        settings = replace(demo_settings(), model=provider.model, api_base=provider.api_base)
        engine = Engine(root, settings, Launch(resume=stored.id, unattended=True, yes=True))
        status = await run_once(engine, "Go on with it.", as_json=False)
    assert (status, capsys.readouterr().out, provider.rejections) == (0, "Done.\n", [])
    assert "Lock an account for 15 minutes" in provider.steps[0].text
    refusal, recalled = provider.steps[1].turns[-2:]
    assert "forbidden" in refusal.text and "ERROR: test_success_resets_the_count" in recalled.text


async def test_it_replays(stored, root):
    replay = Replay(root, Settings(), Catalog(root), stored, speed=1000)
    running, said = asyncio.create_task(replay.run()), []
    async for event in replay.events():
        said += [event.reply.text] if isinstance(event, Replied) else []
        if isinstance(event, Notice) and "ended" in event.text:
            replay.send(Submit("/quit"))
    await running
    assert any(text.startswith("All 22 tests pass") for text in said)


def test_every_released_event_tag_is_still_read():
    released = """ModelChosen UserSaid Withdrawn Captured Assembled Sent Failed Replied ToolStarted ToolFinished
        FileChanged Reverted EntrySet Marked Used TaskEnded Extracted Repacked Told TurnEnded"""
    assert set(released.split()) <= {tag_of(kind) for kind in get_args(Event)}
