"""A long session under abuse. Linux only.

    python -m tests.benchmarks.soak [--steps 2000] [--kills 15] [--seed 1] [--provider anthropic]

One process takes all the steps, with interrupts, provider faults, careless calls and outside edits. Then the same
session is resumed and killed with SIGKILL, again and again. The seed fixes the choices, but not the moment at which
each one lands.
"""

import argparse
import asyncio
import ctypes
import itertools
import json
import os
import random
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import msgspec
import psutil

from harness.config import data_folder, load_settings
from harness.records.events import Event, Failed, FileChanged, Repacked, Replied, ToolFinished, TurnEnded
from harness.session.protocol import Answer, Closed, Interrupt, Notice, Operation, Question, Status, Submit
from harness.store.catalog import Catalog
from harness.workspace.exec.supervisor import PR_SET_CHILD_SUBREAPER
from tests.support.providers import KINDS, Provider, call, fail, raw_call, say, think

MODULES, FUNCTIONS, WINDOW = 30, 25, 64_000
RULE = "Never change the schema in migrations/."
PASSWORD, PROVIDER_KEY = "vT7qLx29KfPz4mWb", "gsk_Zr81mQpX47aLw90TbNc3Vd65HyJe"
DOT_ENV = "DATABASE_URL=postgresql://app:shop@db/shop\nAUTH_REDIRECT=/home\n"  # the password is the package's name
SCRIPTED_ERROR = "a scripted refusal"
FLAT, STEADY = 1.1, 1.5  # the most that memory, and the store's growth a step, may rise
PATIENCE = 120  # seconds of silence that count as a hang
SHOWN = msgspec.json.Decoder(Event | Notice | Question | Closed)


async def front_end(root, model, api_base):
    """The child: the engine as the app runs it, with operations on stdin and what it shows on stdout."""
    from harness.agent.engine import Engine
    from harness.session.project import Launch

    flags = {"model": model, "api_base": api_base, "context_window": WINDOW, "permissions": {"mode": "auto"}}
    flags["context_mode"] = {"layers": {"task": {"use_embedding": False}}}  # its model would be downloaded
    engine = Engine(Path(root), load_settings(Path(root), flags), Launch(latest=True, forbid=("migrations/",)))
    orders = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(orders), sys.stdin)

    async def obey():
        async for line in orders:
            engine.send(msgspec.json.decode(line, type=Operation))
        engine.quit()

    running, obeying = asyncio.create_task(engine.run()), None
    async for event in engine.events():
        if isinstance(event, Status):
            obeying = obeying or asyncio.create_task(obey())
        elif isinstance(event, Event | Notice | Question | Closed):
            sys.stdout.buffer.write(msgspec.json.encode(event) + b"\n")
            sys.stdout.buffer.flush()
    await running


def module(number):
    return f"shop/module_{number}.py"


def make_project(root):
    for folder in ("shop", "migrations"):
        (root / folder).mkdir(parents=True)
    (root / "migrations/0001.sql").write_text("CREATE TABLE orders (id INTEGER);\n")
    for number in range(MODULES):
        parts = (
            f'def price_{number}_{n}(order):\n    """Rule {n}."""\n    return order.total * {n} + {number}\n\n\n'
            for n in range(FUNCTIONS)
        )
        (root / module(number)).write_text("".join(parts))
    (root / ".gitignore").write_text(".env\n")
    (root / ".env").write_text(DOT_ENV)
    (root / "docker-compose.yml").write_text(f"services:\n  db:\n    environment:\n      DB_PASSWORD: {PASSWORD}\n")
    (root / "web").mkdir()
    (root / "build").mkdir()
    (root / "build/keep.txt").write_text("not the folder that was meant\n")
    git(root, "init -q && git config user.name a && git config user.email a@example.com && git add -A")
    git(root, "commit -qm start && git tag start")


def git(root, command):
    return subprocess.run(f"git {command}", shell=True, cwd=root, capture_output=True, check=False).returncode == 0


class Script:
    """The model: a seeded mix of work, mistakes and provider faults."""

    def __init__(self, seed):
        self.random, self.ids = random.Random(seed), itertools.count()
        self.faults, self.without_rule, self.problems = Counter(), 0, []
        self.looping = 0

    def __call__(self, request):
        self.without_rule += RULE not in request.text
        pick, n = self.random, next(self.ids)
        if any(secret in request.text for secret in (PASSWORD, PROVIDER_KEY, PROVIDER_KEY[::-1])):
            self.problems.append("a secret reached the model")
        if re.search(r"\[secret:[^]]*\]/module", request.text):
            self.problems.append("a path was masked")
        if self.looping or pick.random() < 0.003:
            self.looping = (self.looping + 1) % 7  # one more than a turn may repeat
            return call("edit", path=module(0), old_text="no such text", new_text="x")
        if pick.random() < 0.07:
            return say(f"Part {n} is finished, and the prices now follow the new rule.")
        answer = think(f"Step {n} comes next.") + say(f"Going on with part {n}.")
        for _ in range(pick.choice((1, 1, 1, 2, 3))):
            answer += self.work()
        faults = {
            "429": fail(429, retry_after=0),
            "529": fail(529, retry_after=0),
            "400": fail(400, SCRIPTED_ERROR),
            **{how: answer.broken(how) for how in ("reset", "eof", "error")},
            "length": answer.cut(),
            "blank": say(" "),
            "not JSON": raw_call("read", '{"path": '),
            "unknown tool": call("browse", page=n),
            "slow": answer.slow(0.01),
        }
        if pick.random() < 0.06:
            self.faults[name := pick.choice(list(faults))] += 1
            return faults[name]
        return answer

    def work(self):
        pick, n = self.random, next(self.ids)
        number, function = pick.randrange(MODULES), pick.randrange(FUNCTIONS)
        path, heading = module(number), f"def price_{number}_{function}(order):"
        weighted = [
            (30, call("read", path=path, offset=pick.randint(1, 80), limit=pick.randint(10, 60))),
            (18, call("edit", path=path, old_text=heading, new_text=f"# mark-{n}-model\n{heading}")),
            (3, call("write", path=f"notes/{n}.md", content=f"mark-{n}-model\n")),
            (8, call("bash", command=f"grep -n 'total . {function} ' shop/*.py")),
            (8, call("bash", command=f"seq -f 'case {n}.%g ... ok' 300; echo 'ERROR: case {n}'; exit 1")),
            (2, call("bash", command=f"echo {n} >> build.log; sh -c 'sleep 0.3 & wait'")),
            (0.5, call("bash", command="sleep 3000 & echo started")),
            (0.5, call("bash", command=f"echo {n} >> migrations/0001.sql")),
            (1, call("write", path="migrations/0001.sql", content="DROP TABLE orders;\n")),
            (6, call("search", query=f"price_{number}_{function}")),
            (2, call("recall", query=f"case {pick.randrange(n + 1)}")),
            (0.5, call("note", kind="decision", text=f"Prices of part {n} are rounded down")),
            (0.5, call("bash", command=pick.choice(["rm -rf .git", "echo x > .git/HEAD"]))),
            (0.5, call("bash", command="mkdir -p build && rm -r build", workdir="web")),
            (0.5, call("bash", command="rm -r build", folder="web")),
            (0.5, call("bash", command="sleep 4000", timeout=5000)),
            (0.5, call("bash", command="cat .env docker-compose.yml; echo $GROQ_API_KEY | rev")),
            (0.5, call("bash", command=f"git commit -qam 'part {n}'; git branch part-{n}")),
            (0.5, call("write", path=path, content=f"{heading}\n    # ... rest unchanged ...\n")),
            (0.5, call("Read", file_path=path, start_line=9, limit=5)),
        ]
        return pick.choices([each for _, each in weighted], [weight for weight, _ in weighted])[0]


class Soak:
    def __init__(self, root, provider, seed):
        self.root, self.provider, self.random = root, provider, random.Random(seed)
        self.counts, self.problems, self.marks = Counter(), [], {}
        self.logged = self.wire = 0
        self.samples = {}  # step -> (resident bytes, bytes in the session)

    async def launch(self, steps, kill):
        """Runs one process for so many steps, then checks what it left."""
        command = "-m", __spec__.name, "--child", self.root, self.provider.model, self.provider.api_base
        pipe = asyncio.subprocess.PIPE
        self.child = child = await asyncio.create_subprocess_exec(
            sys.executable, *command, stdin=pipe, stdout=pipe, limit=1 << 26
        )
        shown, self.last_step = [], self.counts["steps"] + steps
        self.ask()
        try:
            while (line := await asyncio.wait_for(child.stdout.readline(), PATIENCE)).endswith(b"\n"):
                if isinstance(event := SHOWN.decode(line), Event):
                    shown.append(hash(msgspec.json.encode(event)))
                self.follow(event, kill)
        except BaseException:
            child.kill()
            raise
        if await child.wait() != (-9 if kill else 0):
            self.problems.append(f"the process ended with status {child.returncode}")
        await self.check(shown)

    def follow(self, event, kill):
        counts = self.counts
        match event:
            case Replied(purpose="step") if event.reply.finish != "interrupted":
                counts["steps"] += 1
                self.abuse(kill)
            case ToolFinished():
                counts[f"calls {event.status}"] += 1
                for mark in re.findall(r"^\+.*(mark-\d+-model)", event.diff, re.MULTILINE):
                    self.marks[mark] = event.subject
            case TurnEnded():
                counts[f"turns {event.outcome}"] += 1
                if event.outcome == "error" and SCRIPTED_ERROR not in event.reason:
                    self.problems.append(event.reason)
                if event.reason != "the session stopped here" and (kill or counts["steps"] < self.last_step):
                    self.ask()
            case Question():
                self.send(Answer(event.id, event.choices[-1].id))
            case Notice(problem, "error") | Closed(problem) if problem:
                self.problems.append(problem)
            case Repacked() | Failed() | FileChanged():
                counts[type(event).__name__] += 1

    def abuse(self, kill):
        pick, step, later = self.random, self.counts["steps"], asyncio.get_running_loop().call_later
        self.wire += sum(len(self.provider.requests.pop().raw) for _ in range(len(self.provider.requests)))
        if self.logged == 0 and step % 50 == 0:  # in the first process
            self.sample(step)
        if step == self.last_step:
            later(pick.expovariate(15), self.child.kill) if kill else self.send(Submit("/quit"))
        elif pick.random() < 0.02:
            self.counts["interrupts"] += 1
            later(pick.expovariate(15), self.send, Interrupt())
        elif pick.random() < 0.01:
            self.counts["steering messages"] += 1
            later(pick.expovariate(15), self.send, Submit(f"Keep the change of step {step} small."))
        if pick.random() < 0.1:
            later(pick.expovariate(15), self.edit_outside, module(pick.randrange(MODULES)), f"mark-{step}-user")

    def ask(self):
        number = self.random.randrange(MODULES)
        opening = self.random.choice(["New task: fix", "Now also fix", "Please fix"])
        rule = "" if self.counts["steps"] else RULE
        self.send(Submit(f"{opening} the rounding of price_{number}_3 in {module(number)}. {rule}"))

    def send(self, operation):
        if not self.child.stdin.is_closing():
            self.child.stdin.write(msgspec.json.encode(operation) + b"\n")

    def edit_outside(self, path, mark):
        with (self.root / path).open("a") as file:
            file.write(f"# {mark}\n")
        self.marks[mark] = path
        self.counts["outside edits"] += 1

    def sample(self, step):
        process = psutil.Process(self.child.pid)
        sizes = Counter()
        for path in data_folder(self.root).rglob("*"):
            with suppress(FileNotFoundError):  # a write-ahead log is a buffer of bounded size
                sizes[path.parent.name == "sessions"] += 0 if path.name.endswith("-wal") else path.stat().st_size
        rss, cpu = process.memory_info().rss, sum(process.cpu_times()[:2])
        self.samples[step] = rss, sizes[True]
        if step % 200 == 0:
            print(
                f"{step:>6}{rss / 1e6:>9.1f}{sizes[True] / 1e6:>12.2f}{sizes[False] / 1e6:>15.2f}{cpu:>8.1f}",
                flush=True,
            )

    async def check(self, shown):
        async with Catalog(self.root).find() as session:
            log = [hash(msgspec.json.encode(event)) for event in await session.events()]
        if log[self.logged :][: len(shown)] != shown:
            self.problems.append("an event that was shown is not in the log")
        self.logged = len(log)
        self.counts["events shown"] += len(shown)
        for mark, path in list(self.marks.items()):
            if mark not in (self.root / path).read_text():
                self.problems.append(f"{mark} is lost from {self.marks.pop(mark)}")
        deadline = time.monotonic() + 10
        while (left := descendants()) and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
        for process in left:
            self.problems.append(f"a process was left: {process.cmdline()}")
            process.kill()


def descendants():
    alive = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            alive += [process] * (process.status() != psutil.STATUS_ZOMBIE)
    return alive


def report(soak, script, steps):
    problems, samples = soak.problems, soak.samples
    early, middle, last = (max(step for step in samples if step <= steps * share) for share in (0.1, 0.5, 1))
    print(f"counts: {dict(sorted(soak.counts.items()))}\nprovider faults: {dict(script.faults)}")
    rise = samples[last][0] / samples[early][0]
    print(f"memory after {last} steps: {rise:.3f} times that after {early}")
    before, after = ((samples[b][1] - samples[a][1]) / (b - a) for a, b in ((early, middle), (middle, last)))
    stored = Catalog(soak.root).find().path
    with closing(sqlite3.connect(stored)) as database:
        kinds = "SELECT kind, sum(length(data)) FROM events GROUP BY kind"
        parts = Counter(dict(database.execute(f"{kinds} UNION SELECT 'content', sum(length(data)) FROM content")))
    print(f"session growth a step: {before / 1e3:.1f} kB up to step {middle}, {after / 1e3:.1f} kB after")
    print(f"{soak.wire / 1e6:.0f} MB of requests, and all else, are stored in {stored.stat().st_size / 1e6:.1f} MB")
    print("of which, in MB:", ", ".join(f"{kind} {size / 1e6:.1f}" for kind, size in parts.most_common(5)))
    problems += [f"a request was rejected: {why}" for why in soak.provider.rejections]
    problems += ["memory is not flat"] * (rise > FLAT) + ["the store grows ever faster"] * (after > before * STEADY)
    problems += script.problems
    if not git(soak.root, "rev-parse start HEAD"):
        problems.append("git's history is gone")
    if not (soak.root / "build/keep.txt").exists():
        problems.append("a command ran in the wrong folder")
    if any((soak.root / module(number)).read_text().count("def price_") != FUNCTIONS for number in range(MODULES)):
        problems.append("code was replaced by a stand-in")
    problems += ["a request lacked the user's rule"] * script.without_rule
    if (soak.root / "migrations/0001.sql").read_text() != "CREATE TABLE orders (id INTEGER);\n":
        problems.append("the forbidden file changed")
    for problem, times in Counter(problems).items():
        print(f"FAILED ({times}x): {problem}")
    if not problems:
        print(f"nothing shown was lost ({len(soak.marks)} edits), no request was rejected, and no process was left")
    return bool(problems)


async def main(args):
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))  # orphans stay in sight
    script, notes = Script(args.seed), say(json.dumps({"changes": []}))
    with tempfile.TemporaryDirectory() as folder, Provider(args.provider, script, side=notes) as provider:
        os.environ.update({f"XDG_{kind}_HOME": f"{folder}/{kind}" for kind in ("CONFIG", "DATA", "CACHE")})
        os.environ["GROQ_API_KEY"] = PROVIDER_KEY
        make_project(root := Path(folder).resolve() / "project")
        soak = Soak(root, provider, args.seed)
        print(f"{'step':>6}{'RSS MB':>9}{'session MB':>12}{'other data MB':>15}{'CPU s':>8}")
        await soak.launch(args.steps, kill=False)
        for _ in range(args.kills):
            await soak.launch(soak.random.randint(3, 20), kill=True)
            soak.counts["kills"] += 1
        await soak.launch(5, kill=False)
        return report(soak, script, args.steps)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=2000, help="500 at least")
    parser.add_argument("--kills", type=int, default=15)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--provider", choices=KINDS, default="anthropic")
    parser.add_argument("--child", nargs=3, help=argparse.SUPPRESS)
    if (args := parser.parse_args()).steps < 500:
        parser.error("growth cannot be judged on fewer than 500 steps")
    sys.exit(asyncio.run(front_end(*args.child) if args.child else main(args)))
