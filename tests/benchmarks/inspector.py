"""Times the inspector on sessions of 200 and 2,000 steps, and completion among 10,000 and 100,000 paths."""

import asyncio
import gc
import os
import random
import resource
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from harness.config import Settings
from harness.frontend.completion import Names
from harness.frontend.replay import Replay
from harness.store.catalog import Catalog
from harness.tui.app import HarnessApp
from harness.tui.inspector.detail import VIEWS
from harness.tui.inspector.screen import InspectorScreen
from tests.support.recorded import record

COMMANDS = ["sessions", "inspect", "inspect --raw", "inspect --diff", "inspect --list", "inspect --find socket"]
SOURCES = [
    path.read_text() for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")) if path.stat().st_size > 9000
]


def story(steps):
    """Tasks of 100 steps, whose requests grow to about 60k tokens."""

    def tell(log):
        chance = random.Random(steps)
        for step in range(steps):
            if step % 100 == 0:
                log.user(f"Task {step // 100}")
                log.repack("a new task")
            start = chance.randrange(len(source := chance.choice(SOURCES)) - 5000)
            log.call(
                chance.choice(["read", "bash"]), f"module_{step}.py", source[start : start + chance.randrange(4800)]
            )

    return tell


def time_command(root, command):
    walls, cpus = [], []
    for _ in range(7):
        before, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
        program = Path(sys.executable).with_name("harness")
        subprocess.run([program, *command.split()], cwd=root, stdout=subprocess.DEVNULL, check=True)
        walls.append(time.perf_counter() - start)
        cpus.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    print(f"  {command:<24}{statistics.median(walls) * 1000:5.0f} ms wall {statistics.median(cpus) * 1000:5.0f} ms CPU")


async def time_screen(root, session, steps):
    """CPU time from choosing a step until it is painted."""
    gc.freeze()  # as run_app does
    app = HarnessApp(Settings(), lambda: Replay(root, Settings(), Catalog(root), session), "/pause")
    async with app.run_test(size=(120, 40)) as pilot:
        await app.opened()
        await pilot.pause(0.5)

        async def painted(number, start):
            while not screen.pages.inspection or screen.pages.inspection.step.number != number:
                await asyncio.sleep(0.002)
            screen.call_after_refresh((done := asyncio.Event()).set)
            await done.wait()
            return (time.process_time() - start) * 1000

        start = time.process_time()
        await app.push_screen(screen := InspectorScreen(session, True))
        print(f"  {'open the screen':<24}{await painted(steps, start):5.0f} ms CPU")
        for view in VIEWS:
            screen.pages.view, times = view, []
            for number in [101, 100, *random.Random(1).sample(range(1, steps), 28)]:  # a repack, and the largest
                start = time.process_time()
                screen.choose(number)
                times.append(await painted(number, start))
            print(f"  {'open a step: ' + view:<24}{statistics.median(times):5.0f} ms median {max(times):5.0f} ms worst")


def time_completion(count):
    chance, words = random.Random(1), sorted({word for word in SOURCES[0].lower().split() if word.isalpha()})
    names = Names("/".join(chance.choices(words, k=chance.randint(2, 6))) + ".py" for _ in range(count))
    times = []
    for target in chance.sample(names.names, 20):
        typed = chance.choice([target, target[::2], target.rpartition("/")[2]])
        for length in range(min(len(typed), 12)):
            start = time.process_time()
            names.best(typed[:length], 30)
            times.append((time.process_time() - start) * 1000)
    print(f"completion in {count:,} paths: {statistics.median(times):.0f} ms median, {max(times):.0f} ms worst a key")


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {f"XDG_{kind}_HOME": f"{folder}/{kind}" for kind in ("DATA", "CACHE", "CONFIG")}
        for steps in (200, 2000):
            (root := Path(folder) / str(steps)).mkdir()
            session, _ = asyncio.run(record(root, story(steps)))
            print(f"{steps:,} steps, {session.path.stat().st_size / 1e6:.1f} MB")
            for command in COMMANDS:
                time_command(root, command)
            asyncio.run(time_screen(root, session, steps))
    for count in (10_000, 100_000):
        time_completion(count)


if __name__ == "__main__":
    main()
