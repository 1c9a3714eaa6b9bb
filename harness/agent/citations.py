"""Traces an answer to the knowledge passages that the model was given."""

import re

from harness.context.memory import Memory
from harness.session.runtime import Runtime

OFFERED = re.compile(r"(?:^|cite it as )\[(k\d+)\]", re.MULTILINE)


def check_answer(runtime: Runtime, answer: str, *, may_correct: bool) -> bool:
    """Shows the user what was cited, and any fault. Returns whether the model was asked to correct it."""
    trace = runtime.retrieval.knowledge.trace(answer, _offered(runtime.memory, answer))
    if trace.cited:
        runtime.tell_user(f"Cited: {', '.join(_named(runtime.memory, id) for id in trace.cited)}")
    if not trace.correction:
        return False
    if trace.unfounded:
        warning = f"The answer cites {', '.join(trace.unfounded)}, which the model was never given."
    else:
        warning = "The answer fails the collection's format check."
    if not may_correct:
        runtime.tell_user(warning, "warning")
        return False
    runtime.tell_user(f"{warning} Asking for a correction.", "warning")
    runtime.tell_model("an answer needed correcting", trace.correction)
    return True


def _offered(memory: Memory, answer: str) -> set[str]:
    """Passages of earlier tasks may be cited, but do not make the format check apply."""
    may_cite = re.search(r"k\d", answer)
    ids: set[str] = set()
    for tracked in (*memory.items.values(), *memory.gone.values()):
        is_source = tracked.kind == "passage" or (tracked.call and tracked.call.tool in ("search", "recall"))
        if is_source and (may_cite or tracked.task == memory.task):
            ids.update(OFFERED.findall(tracked.item.text))
    return ids


def _named(memory: Memory, id: str) -> str:
    tracked = memory.find(id)
    return f"[{id}] {tracked.item.title}" if tracked else f"[{id}]"
