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
    slots = [slot for slot in (*memory.slots.values(), *memory.gone.values()) if may_cite or slot.task == memory.task]
    sources = (slot for slot in slots if slot.item.kind == "passage" or slot.stub.startswith(("search", "recall")))
    trace = bench.library.knowledge.trace(answer, {id for slot in sources for id in OFFERED.findall(slot.item.text)})
    if trace.cited:
        names = (f"[{id}] {slot.item.title}" if (slot := memory.find(id)) else f"[{id}]" for id in trace.cited)
        bench.log.record(Told(f"Cited: {', '.join(names)}"))
    if not trace.correction:
        return False
    unfounded = f"cites {', '.join(trace.unfounded)}, which the model was never given"
    fault = unfounded if trace.unfounded else "fails the collection's format check"
    bench.log.record(Told(f"The answer {fault}." + " Asking for a correction." * may_correct, "warning"))
    if may_correct:
        tell_model(bench, "an answer needed correcting", trace.correction)
    return may_correct
