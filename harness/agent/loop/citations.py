"""Traces an answer to the knowledge passages that the model was given."""

import re

from harness.agent.notes import tell_model
from harness.records.events import Told
from harness.tools.bench import Bench

OFFERED = re.compile(r"(?:^|cite it as )\[(k\d+)\]", re.MULTILINE)


def check_answer(bench: Bench, answer: str, *, may_correct: bool) -> bool:
    """Shows the user what was cited, and any fault. Returns whether the model was asked to correct it."""
    memory, may_cite = bench.memory, re.search(r"k\d", answer)
    # Passages of earlier tasks may be cited, but do not make the format check apply.
    items = [
        tracked
        for tracked in (*memory.items.values(), *memory.gone.values())
        if may_cite or tracked.task == memory.task
    ]
    sources = (
        tracked
        for tracked in items
        if tracked.item.kind == "passage" or (tracked.call and tracked.call.tool in ("search", "recall"))
    )
    trace = bench.library.knowledge.trace(
        answer, {id for tracked in sources for id in OFFERED.findall(tracked.item.text)}
    )
    if trace.cited:
        names = (f"[{id}] {tracked.item.title}" if (tracked := memory.find(id)) else f"[{id}]" for id in trace.cited)
        bench.log.record(Told(f"Cited: {', '.join(names)}"))
    if not trace.correction:
        return False
    unfounded = f"cites {', '.join(trace.unfounded)}, which the model was never given"
    fault = unfounded if trace.unfounded else "fails the collection's format check"
    bench.log.record(Told(f"The answer {fault}." + " Asking for a correction." * may_correct, "warning"))
    if may_correct:
        tell_model(bench, "an answer needed correcting", trace.correction)
    return may_correct
