import asyncio

import pytest
from msgspec.structs import replace

from harness.config import Settings
from harness.frontend.replay import Replay
from harness.records.events import Event
from harness.session.protocol import Closed, Notice, Opened, Page, Status, Submit
from harness.store.catalog import Catalog
from tests.support.recorded import lockout, record


@pytest.fixture
async def replay(root):
    session, _ = await record(root, lockout)
    running = asyncio.create_task((replay := Replay(root, Settings(), Catalog(root), session, speed=1000)).run())
    yield replay
    replay.send(Submit("/quit"))
    await until(replay, lambda event: isinstance(event, Closed))
    await running


async def until(replay, reached):
    seen = []
    async for event in replay.events():
        seen.append(event)
        if reached(event):
            return seen
    raise AssertionError(seen)


def at_rest(event):
    return isinstance(event, Status) and not event.busy


async def test_every_event_is_played_in_order_with_the_stored_manifests(replay):
    seen = await until(replay, at_rest)
    played = [replace(event, time=0) for event in seen if isinstance(event, Event)]
    assert played == [replace(event, time=0) for event in await replay.session.events()]
    sizes = [event.manifest.total for event in seen if isinstance(event, Status) and event.manifest]
    assert sizes[0] < max(sizes) > sizes[-1]


async def test_it_can_be_steered_but_not_changed(replay):
    await until(replay, at_rest)
    for text in ("/restart", "/next"):
        replay.send(Submit(text))
    assert "step 1 of 6" in (await until(replay, at_rest))[-1].project
    for text in ("/end", "/open r3", "!touch made"):
        replay.send(Submit(text))
    seen = await until(replay, lambda event: isinstance(event, Notice) and "read-only" in event.text)
    assert [event.history for event in seen if isinstance(event, Opened)] == [await replay.session.events()]
    assert [event.title for event in seen if isinstance(event, Page)] == ["pytest"]
    assert list(replay.root.iterdir()) == []
