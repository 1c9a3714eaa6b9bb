"""What the litellm adapter costs: a step, a streamed chunk, a launch, and the stalls while litellm loads."""

import asyncio
import multiprocessing
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import psutil

from harness.llm.model import Model
from harness.records.messages import Message
from tests.llm.talk import ROUTES, Talk
from tests.support.providers import Provider, call, say, think

SOURCE = Path(asyncio.base_events.__file__).read_text()
STEPS, LAUNCHES, CHUNKS = 40, 5, 2000
BARE = """
import sys, litellm
messages = [{"role": "user", "content": "Hi"}]
list(litellm.completion(sys.argv[1], messages, api_base=sys.argv[2], api_key="x", stream=True))
"""
OURS = """
import asyncio, sys, time
from harness.llm import loading
from harness.llm.model import Model
from tests.llm.talk import Talk

async def main():
    model, worst = Model(sys.argv[1], sys.argv[2], window=100_000), 0
    loading.warm()
    step = asyncio.create_task(Talk(model).step())
    while sys.argv[3:] and not step.done():
        before = time.perf_counter()
        await asyncio.sleep(0.005)
        worst = max(worst, time.perf_counter() - before - 0.005)
    await step
    await model.close()
    print(worst)

asyncio.run(main())
"""


def serve(kind, answer, pipe):
    with Provider(kind, answer) as provider:
        pipe.send((provider.model, provider.api_base))
        pipe.recv()


@contextmanager
def served(kind, answer):
    """In another process, so that the server's work is not counted."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=serve, args=(kind, answer, theirs))
    process.start()
    try:
        yield Model(*ours.recv(), window=200_000)
    finally:
        ours.send("stop")
        process.join()


async def timed_step(talk):
    start = time.process_time()
    await talk.step()
    await asyncio.sleep(0.02)  # whatever litellm left running in the background counts too
    return (time.process_time() - start) * 1000


async def step_costs(kind):
    """A session grows by 2.5 KB a step. CPU ms of the five steps around 30 KB, and of those up to 100 KB."""
    with served(kind, think("I should look.") + say("Reading it.") + call("read", path="a.py")) as model:
        talk, costs = Talk(model), []
        for step in range(STEPS):
            costs.append(await timed_step(talk))
            talk.messages[-1] = Message("tool", SOURCE[step * 1000 :][:2200], call_id=talk.messages[-1].call_id)
        await model.close()
    return median(costs[10:15]), median(costs[-5:])


async def chunk_cost(kind):
    with served(kind, say(SOURCE[: CHUNKS * 4]).slow(0, piece=4)) as model:
        costs = [await timed_step(Talk(model)) for _ in range(2)]
        await model.close()
    return costs[-1] / CHUNKS


def launch(code, *more):
    """Seconds and CPU seconds to the first request, seconds from it to exit, and what was printed."""
    arrivals = []

    def answer(_):
        arrivals.append((time.perf_counter(), sum(child.cpu_times()[:2])))
        return say("Hi")

    offline = {"LITELLM_OFFLINE_MODE": "true", "LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MODE": "PRODUCTION"}
    with Provider("openai", answer) as provider:
        start = time.perf_counter()
        command = [sys.executable, "-c", code, provider.model, provider.api_base, *more]
        child = psutil.Popen(command, env=os.environ | offline, stdout=subprocess.PIPE)
        printed, _ = child.communicate()
        [(arrived, cpu)] = arrivals
        return arrived - start, cpu, time.perf_counter() - arrived, printed


async def main():
    pairs = [(launch(BARE), launch(OURS)) for _ in range(LAUNCHES)]  # before this process sets litellm's switches
    print(f"{'launch':14} {'to request':>12} {'as CPU time':>12} {'then to exit':>12}")
    for name, runs in zip(("bare litellm", "adapter"), zip(*pairs, strict=True), strict=True):
        print(f"{name:14}", *(f"{median(run[column] for run in runs):10.2f} s" for column in range(3)))
    stalls = [float(launch(OURS, "watch")[3]) * 1000 for _ in range(LAUNCHES)]
    print(f"longest event-loop stall up to the first reply: median {median(stalls):.0f} ms, worst {max(stalls):.0f} ms")
    print(f"\n{'CPU ms':14} {'30 KB step':>12} {'100 KB step':>12} {'a chunk':>12}")
    for kind in ROUTES:
        print(f"{kind:14}", *(f"{cost:12.2f}" for cost in (*await step_costs(kind), await chunk_cost(kind))))


if __name__ == "__main__":
    asyncio.run(main())
