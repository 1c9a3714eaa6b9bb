"""The next request, and the manifest that explains it."""

import itertools
from collections.abc import Collection
from typing import Any

from harness.context import transient
from harness.context.budget import Budget, expired
from harness.context.memory import Memory
from harness.context.tracked import TrackedItem
from harness.records.items import LAYER_NAMES, Entry
from harness.records.manifest import Manifest, Row
from harness.records.messages import Request
from harness.records.text import thousands

GONE_ROWS = 40


def request(memory: Memory) -> Request:
    return Request((*memory.messages[: memory.unsent], *memory.ending()), memory.tools)


def manifest(memory: Memory, budget: Budget, now: float, stale: Collection[str] = ()) -> Manifest:
    """`stale` names the files that have changed on disk and are not yet corrected."""
    leaving, shares = expired(memory, budget, now), memory.shares
    aging = {slot.item.id for slot in transient.aging(memory)} if budget.settings.enabled else set()
    ttl = budget.settings.layers.transient.ttl_seconds

    def scaled(tokens: int) -> int:
        return round(tokens * budget.scale)

    def row(slot: TrackedItem) -> Row:
        item, span = slot.item, slot.span or slot.item.span
        is_stale = not slot.gone and any(path in stale for path in (*slot.quotes, *([span.path] if span else [])))
        marks = {"kept": slot.mark == "kept", "stale": is_stale, slot.change: True}
        flags: Any = [flag for flag, on in (marks | {"trimmed": slot.trimmed, "failure": item.failure}).items() if on]
        return Row(
            item.id,
            item.layer,
            item.kind,
            str(span) if span else item.title,
            scaled(slot.tokens),
            slot.gone or leaving.get(item.id) or item.reason,
            "gone" if slot.gone else "expired" if item.id in leaving else "live",
            span.path if span else item.id if item.kind == "message" else item.title,
            span.version.removeprefix("c-")[:8] if span else "",
            tuple(filter(None, flags)),
            item.score,
            (slot.time, slot.time + ttl) if item.id in aging else None,
        )

    rows = (
        [Row("", 0, "tools", f"{len(memory.tools)} tools", scaled(shares["tools"]), "always sent")]
        if shares.get("tools")
        else []
    )
    rows += [_entry_row(entry, scaled(shares.get(id, 0))) for id, entry in memory.entries.items()]
    rows += map(row, memory.slots.values())
    if memory.changed:
        title = ", ".join(list(memory.changed)[::-1][:10])
        rows.append(Row("", 1, "changes", title, scaled(shares.get("changes", 0)), "files changed in this session"))
    if (frame := shares.get("frame", 0)) > 0:
        rows.append(Row("", 3, "frame", "stubs of what left, and reasoning", scaled(frame), "rewritten at each repack"))
    tokens: Any = tuple(sum(row.tokens for row in rows if row.layer == layer) for layer in range(4))
    rows += map(row, itertools.islice(reversed(memory.gone.values()), GONE_ROWS))
    budgets: Any = tuple(map(scaled, budget.layers))
    warnings = tuple(
        f"L{layer} {LAYER_NAMES[layer]} is over its {thousands(budgets[layer])} budget; nothing is clipped"
        for layer in (0, 1)
        if tokens[layer] > budgets[layer]
    )
    return Manifest(tuple(sorted(rows, key=lambda row: row.layer)), budget.info.window, tokens, budgets, warnings)


def _entry_row(entry: Entry, tokens: int) -> Row:
    if entry.author == "model":
        reason = "noted by a model, not in your words"
    else:
        reason = f"your words in {entry.source}" if entry.quote else "you added it"
    state: Any = "gone" if entry.state in ("retired", "done") else "live"
    return Row(entry.id, 1, "entry", entry.text, tokens, reason, state, entry.source, entry=entry)
