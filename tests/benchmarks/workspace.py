"""What running a command costs: its start, the sandbox, checkpoints, the guard and floods of output.

python -m tests.benchmarks.workspace [FOLDER]

FOLDER is copied once and ten times into new repositories. By default it is a made-up tree of Django's shape.
"""

import asyncio
import os
import random
import resource
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness.secrets import Secrets
from harness.workspace.checkpoints import Checkpoints
from harness.workspace.checkpoints.guard import Guard
from harness.workspace.exec.processes import Processes
from harness.workspace.exec.sandbox import Sandbox, probe
from tests.workspace.shell import run, sh

FLOODS = {
    "short lines": "yes",
    "a log": "seq -f 'tests/test_query.py::test_filter_by_related_name[%.0f] PASSED' inf",
    "colours and progress": r"yes $'\e[32m10%\r\e[K50%\r100% ok\e[0m'",
    "one line": "yes | tr -d '\\n'",
    "random bytes": "cat /dev/urandom",
}
FLOOD_MB = 200


def make_up(folder):
    pick = random.Random(1)
    for number in range(3600):
        place = f"app{number % 15}/locale/l{number % 1200}/messages" if number < 2700 else f"app{number % 15}"
        (folder / place).mkdir(parents=True, exist_ok=True)
        (folder / place / f"f{number}.py").write_text(pick.randbytes(pick.randint(100, 6000)).hex("\n", 20))


async def show(name, action, times=21):
    """Prints the median by the clock, and by this process's own use of the CPU."""
    walls, cpus = [], []
    for _ in range(times):
        await asyncio.sleep(0.05)  # as between steps, so that the stamps of new files settle
        wall, cpu = time.perf_counter(), time.process_time()
        result = action()
        if asyncio.iscoroutine(result):
            await result
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    print(f"  {name:48}{statistics.median(walls) * 1000:9.1f} ms {statistics.median(cpus) * 1000:9.1f} ms CPU")


async def measure_project(root):
    checkpoints = Checkpoints(root, "benchmark")
    secrets = Secrets(root)
    processes = Processes(root, secrets)

    def around(write):
        checkpoints.before_command(1)
        write()
        checkpoints.after_command(1, "")

    def guarded(glob):
        guard = Guard(root, [glob])
        guard.before()
        guard.changed()

    await show("first baseline", checkpoints.prepare, 1)
    await show("baseline after a restart", lambda: Checkpoints(root, "other").prepare(), 3)
    await show("before and after a command: no change", lambda: around(lambda: None))
    await show(
        "before and after a command: a new file", lambda: around(lambda: os.close(tempfile.mkstemp(dir=root)[0]))
    )
    await show("search for new files of secrets", secrets.refresh)
    await show("record an edit of 30 KB", lambda: checkpoints.record_edit(2, root / "x", None, os.urandom(30_000)))
    await show("plan an undo", lambda: checkpoints.plan_undo(1), 3)
    for glob in ("migrations/", "copy0/app1/f1.py"):
        await show(f"guard for {glob}", lambda glob=glob: guarded(glob), 7)
    await show("`true`", lambda: run(processes, "true"))
    if (await probe()).on:
        await show("`true` in the sandbox", lambda: run(processes, "true", sandbox=Sandbox(root, [], [])))
        await show(
            "  with migrations/ forbidden", lambda: run(processes, "true", sandbox=Sandbox(root, ["migrations/"], []))
        )
    await processes.close()


async def measure_floods(root):
    processes = Processes(root, Secrets(root))
    for name, source in FLOODS.items():
        await show(name, lambda source=source: run(processes, f"{source} | head -c {FLOOD_MB}000000", 600), 1)
    await processes.close()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    print(f"  peak memory {peak} MB")


def main():
    with tempfile.TemporaryDirectory() as name:
        work = Path(name).resolve()
        os.environ["XDG_DATA_HOME"] = str(work / "data")
        print(f"{FLOOD_MB} MB of output")
        (work / "empty").mkdir()
        asyncio.run(measure_floods(work / "empty"))
        if len(sys.argv) > 1:
            source = Path(sys.argv[1])
        else:
            source = work / "source"
            make_up(source)
        for copies in (1, 10):
            root = work / f"x{copies}"
            for number in range(copies):
                shutil.copytree(source, root / f"copy{number}")
            sh(root, "git init -q; git add -Af; git -c gc.auto=0 commit -qm start")
            print(sh(root, "git ls-files | wc -l").strip(), "files")
            asyncio.run(measure_project(root))


if __name__ == "__main__":
    main()
