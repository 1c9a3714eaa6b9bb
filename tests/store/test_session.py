import asyncio
import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import HarnessError
from harness.records.events import Told
from harness.records.manifest import Manifest, Row
from harness.store import content
from harness.store.catalog import Catalog
from harness.store.session import Session, StoreError
from tests.support.sql import sql

JOINTS = ['{"role":"user"', '"tools":', "\\n\\n<", "\n", "\r", "\0", ',{"id"']
TEXTS = st.lists(st.text(max_size=8) | st.sampled_from(JOINTS), max_size=200).map("".join)


@given(TEXTS)
def test_what_is_put_comes_back_exactly(root, text):
    manifest = Manifest(
        (Row("r1", 3, "output", text, 1, ""), Row("r2", 3, "output", "", 1, text)), 9, (0,) * 4, (0,) * 4
    )

    async def there_and_back():
        async with Catalog(root).create() as session:
            keys = session.put_text(text), session.put_request(text.encode()), session.put_manifest(manifest)
            assert await session.text(keys[0]) == text
            await session.commit()
        async with Session(session.path) as again:
            return await again.text(keys[0]), await again.text(keys[1]), await again.manifest(keys[2])

    assert asyncio.run(there_and_back()) == (text, text, manifest)


def test_a_growing_request_is_stored_about_once():
    messages = [{"role": "user", "content": f"{number} " * 300} for number in range(150)]
    stored = {}
    for length in range(len(messages)):
        body = json.dumps({"messages": messages[: length + 1], "tools": []})
        stored |= content.tree(content.request_pieces(body))[1]
    assert sum(map(len, stored.values())) < 3 * len(body)


async def test_a_reader_sees_only_what_is_committed(root):
    async with Catalog(root).create() as writer, Session(writer.path) as reader:
        writer.append(event := Told("one"))
        assert await reader.events() == []
        await writer.commit()
        assert await reader.events() == [event]


async def test_the_log_only_grows(root):
    async with Catalog(root).create() as session:
        session.append(Told("one"))
        await session.commit()
    with closing(sqlite3.connect(session.path)) as database:
        for statement in ("DELETE FROM events", "UPDATE events SET data = ''"):
            with pytest.raises(sqlite3.IntegrityError, match="only grows"):
                database.execute(statement)


async def test_a_full_disk_is_explained_and_loses_nothing(root):
    async with Catalog(root).create() as session:
        await sql(session, "PRAGMA max_page_count = 1")
        key = session.put_text(text := "".join(f"{number**7}\n" for number in range(9000)))
        session.append(event := Told("one"))
        with pytest.raises(StoreError, match="full"):
            await session.commit()
        await sql(session, "PRAGMA max_page_count = 100000")
        await session.commit()
    async with Session(session.path) as again:
        assert (await again.events(), await again.text(key)) == ([event], text)


@pytest.mark.parametrize("ticks", range(1, 12))
async def test_a_cancelled_commit_is_written_once(root, ticks):
    async with Catalog(root).create() as session:
        key = session.put_text("text")
        session.append(Told("one"))
        committing = asyncio.create_task(session.commit())
        for _ in range(ticks):
            await asyncio.sleep(0)
        committing.cancel()
        session.append(Told("two"))
        await session.commit()
    async with Session(session.path) as again:
        assert [event.text for event in await again.events()] == ["one", "two"]
        assert await again.text(key) == "text"


async def test_closing_waits_for_a_cancelled_commit(root):
    async with Catalog(root).create() as session:
        session.append(event := Told("one"))
        committing = asyncio.create_task(session.commit())
        await asyncio.sleep(0)
        committing.cancel()
    async with Session(session.path) as again:
        assert await again.events() == [event]


async def test_a_read_never_sees_a_commit_that_fails(root):
    async with Catalog(root).create() as session:
        await sql(session, "CREATE TRIGGER refuse BEFORE INSERT ON summary BEGIN SELECT RAISE(ABORT, 'no'); END")
        session.append(Told("one"))
        committing = asyncio.create_task(session.commit())
        while not committing.done():
            assert await session.events() == []
        assert isinstance(committing.exception(), StoreError)


NEVER_CLOSED = """
import asyncio, pathlib, sys
from harness.store.session import Session

session = asyncio.run(Session(pathlib.Path(sys.argv[1])).__aenter__())
"""


def test_a_session_left_open_does_not_keep_the_process_alive(root):
    path = Catalog(root).create().path
    done = subprocess.run([sys.executable, "-c", NEVER_CLOSED, path], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


KILLED = """
import asyncio, os, pathlib, sys
from harness.records.events import Told
from harness.store.session import Session

async def main():
    async with Session(pathlib.Path(sys.argv[1])) as session:
        session.append(Told("shown"))
        await session.commit()
        session.append(Told("not shown"))
        os.kill(os.getpid(), 9)

asyncio.run(main())
"""


async def test_a_kill_loses_nothing_that_was_committed(root):
    path = Catalog(root).create().path
    assert subprocess.run([sys.executable, "-c", KILLED, path]).returncode == -signal.SIGKILL
    async with Session(path) as session:
        assert [event.text for event in await session.events()] == ["shown"]


async def test_a_newer_format_is_refused(root):
    session = Catalog(root).create()
    with closing(sqlite3.connect(session.path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(HarnessError, match="format 99"):
        await session.__aenter__()
