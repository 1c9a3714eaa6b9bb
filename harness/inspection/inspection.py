"""One step in full: what it sent, how that differs from the step before, and what it did to the cache."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import msgspec

from harness.inspection.bodies import Body
from harness.inspection.steps import Step, Timeline, has_lapsed
from harness.records.manifest import Manifest
from harness.records.messages import Json
from harness.records.text import thousands
from harness.store.session import Session

CACHED_SETTINGS = ("thinking", "reasoning", "reasoning_effort", "output_config", "tool_choice", "think")


class Verdict(NamedTuple):
    state: Literal["none", "kept", "broken", "lapsed", "missed"]
    why: str


class Gone(msgspec.Struct):
    id: str
    title: str
    tokens: int
    why: str
    step: int | None = None  # the first request without it, when a repack removed it


@dataclass(frozen=True)
class Inspection:
    timeline: Timeline
    step: Step
    body: Body
    manifest: Manifest | None
    before: Step | None
    body_before: Body

    def cache(self) -> Verdict:
        step, before = self.step, self.before
        if step.is_summary:
            return Verdict("none", "A summary call stands apart from the conversation and its cache.")
        if before is None:
            return Verdict("none", "The first request has nothing to reuse.")
        if before.sent.model != step.sent.model:
            return Verdict("broken", f"Broken: the model changed from {before.sent.model}.")
        shared = self.body.shared_lines(self.body_before)
        lapsed = has_lapsed(before, step) and step.usage.cached * 2 < (before.usage.input or 1)
        waited = f"{(step.sent.time - before.sent.time) / 60:.0f} min after step {before.number}"
        if shared < len(self.body_before.lines):
            kept = sum(map(len, self.body_before.lines[:shared])) / max(sum(map(len, self.body_before.lines)), 1)
            place = f"{int(kept * 100)}% into step {before.number} ({self.body_before.part_at(shared)})"
            if not step.repacks:
                return Verdict("broken", f"Broken with no repack, {place}.")
            if lapsed:
                return Verdict("lapsed", f"Lapsed {waited}, so the repack cost nothing.")
            return Verdict("broken", f"Broken by the repack, {place}.")
        if changed := [key for key in self.body.changed_settings(self.body_before) if key in CACHED_SETTINGS]:
            return Verdict("broken", f"Broken: {' and '.join(changed)} changed since step {before.number}.")
        if lapsed:
            return Verdict("lapsed", f"Lapsed: sent {waited}.")
        relation = f"{'repeats' if shared == len(self.body.lines) else 'extends'} step {before.number}"
        if step.usage.input and step.usage.cached * 2 < before.usage.input:
            share = thousands(step.usage.cached) if step.usage.cached else "nothing"
            return Verdict("missed", f"This {relation}, but the provider reported {share} as cached.")
        return Verdict("kept", f"Kept: this {relation}.")

    def left_out(self) -> list[Gone]:
        """Latest first. A manifest lists only what left lately; the repacks before it tell the rest."""
        if not self.manifest:
            return []
        gone = {
            left.id: Gone(left.id, left.title, left.tokens, left.why, step.number)
            for step in self.timeline.steps.values()
            if step.number <= self.step.number
            for repack in step.repacks
            for left in repack.left
        }
        for row in self.manifest.rows:
            if row.state != "gone":
                gone.pop(row.id, None)
            elif row.id not in gone:
                gone[row.id] = Gone(row.id, row.title, row.tokens, row.reason)
        return sorted(gone.values(), key=lambda each: -(each.step or 0))

    def as_json(self) -> Json:
        rows = [msgspec.structs.asdict(row) for row in self.manifest.rows] if self.manifest else []
        return step_json(self.step) | {
            "cache": self.cache()._asdict(),
            "window": self.manifest.window if self.manifest else None,
            "budgets": self.manifest.budgets if self.manifest else None,
            "warnings": self.manifest.warnings if self.manifest else (),
            "items": [row for row in rows if row["state"] != "gone"],
            "left_out": self.left_out(),
            "request": msgspec.json.decode(self.body.raw),
            "reply": self.step.reply,
        }


async def inspect_step(session: Session, timeline: Timeline, number: int | None = None) -> Inspection:
    step = timeline.step(number)
    before = timeline.before(step)
    return Inspection(
        timeline,
        step,
        Body(await session.text(step.sent.body)),
        await session.manifest(step.sent.manifest) if step.sent.manifest else None,
        before,
        Body(await session.text(before.sent.body) if before else "{}"),
    )


def step_json(step: Step) -> Json:
    return {
        "step": step.number,
        "turn": step.turn,
        "time": step.sent.time,
        "purpose": step.sent.purpose,
        "model": step.sent.model,
        "attempt": step.sent.attempt,
        "estimated_tokens": step.estimated,
        "tokens_by_layer": step.sent.tokens,
        "usage": msgspec.structs.asdict(step.usage) if step.reply else None,
        "failure": step.failure,
        "repacks": [{"reason": each.reason, "before": each.before, "after": each.after} for each in step.repacks],
    }
