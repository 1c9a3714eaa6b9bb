"""Plays the demo, and saves its session as the current format's two fixtures: `python -m tests.store.regenerate`.

Those of a released format must never be made again: they prove that what users have stored still opens.
"""

import asyncio
import sqlite3
import sysconfig
from contextlib import closing
from pathlib import Path

from harness.agent.stored_sessions import export_session
from harness.config import shipped_folder
from harness.demo.guide import Demo, play_through
from harness.demo.stage import demo_settings, staged
from harness.store.schema import VERSION

DATABASES = Path(__file__).resolve().with_name("formats")


async def record(root):
    demo = Demo(root, demo_settings())
    mask, library = demo.secrets.mask, sysconfig.get_path("stdlib")
    # All stored text passes the filter, so that is where this machine's paths are taken out.
    demo.secrets.mask = lambda text: mask(text).replace(str(root), "~/shop-api").replace(library, "~/python")
    await play_through(demo, lambda event: None)
    export, database = shipped_folder("sessions") / f"lockout.v{VERSION}.jsonl", DATABASES / f"lockout.v{VERSION}.db"
    async with demo.catalog.find() as session:
        await export_session(session, export, replace=True)
    database.unlink(missing_ok=True)
    with closing(sqlite3.connect(session.path)) as source:
        source.execute("VACUUM INTO ?", [str(database)])
    print(export, database, sep="\n")


if __name__ == "__main__":
    with staged() as root:
        asyncio.run(record(root))
