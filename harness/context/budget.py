"""What has expired, and when a repack is worth the cache that it costs."""

from dataclasses import dataclass

from harness.config.settings import ContextMode
from harness.context import task, transient
from harness.context.memory import Memory
from harness.context.tracked import TrackedItem
from harness.records.messages import ModelInfo, ToolSpec

LARGEST_REPLY_RESERVE = 16_000
EXPIRED_OUTPUT_LIMIT = 5_000
REQUESTS_AHEAD = 15  # a repack must earn back its cost within this many


@dataclass(frozen=True)
class Budget:
    """Sizes in our own tokens, which a provider may count as more."""

    settings: ContextMode
    info: ModelInfo
    scale: float

    @property
    def window(self) -> int:
        return int(self.info.window / self.scale)

    @property
    def limit(self) -> int:
        """The largest request that leaves room for a reply."""
        return self.window - min(self.window // 8, LARGEST_REPLY_RESERVE)

    @property
    def layers(self) -> tuple[int, int, int, int]:
        layers = self.settings.layers
        system, session, work = (
            int(self.window * layer.budget_percent / 100) for layer in (layers.system, layers.session, layers.task)
        )
        return system, session, work, max(self.window - system - session - work, 0)


def expired(memory: Memory, budget: Budget, now: float) -> dict[str, str]:
    """The items that the next repack removes, and why."""
    found: dict[str, str] = {}
    if budget.settings.enabled:
        found |= task.expired(memory, budget.layers[2])
        found |= transient.expired(memory, budget.settings.layers.transient, now)
    for id, slot in memory.slots.items():
        if slot.mark == "dropped":
            found[id] = "you dropped it"
        elif budget.settings.enabled and _is_finished(memory, slot):
            found[id] = "its task ended"
    return found


def _is_finished(memory: Memory, slot: TrackedItem) -> bool:
    is_spared = slot.held or slot.item.id == memory.last_reply or not memory.is_seen(slot)
    return slot.task < memory.task and slot.item.layer >= 2 and not is_spared


def repack_reason(memory: Memory, tools: tuple[ToolSpec, ...], budget: Budget, now: float) -> str:
    """Why the next request should be repacked, or nothing when it should extend the last."""
    if not memory.messages:
        return "the first request"
    if tools != memory.tools:
        return "the tools changed"
    if memory.due or not budget.settings.enabled:
        return memory.due
    size = memory.tokens
    if size > budget.limit:
        return "the window is full"
    leaving = [memory.slots[id] for id in expired(memory, budget, now)]
    if not (freed := sum(slot.tokens for slot in leaving)):
        return ""
    info = budget.info
    output = sum(slot.tokens for slot in leaving if slot.item.layer == 3)
    if budget.settings.eviction == "immediate":
        return "eviction is immediate"
    if any(slot.task < memory.task and slot.item.kind != "prose" for slot in leaving) and freed * 10 >= size:
        return "the task changed"
    if info.cache_seconds and memory.last_request and now - memory.last_request > info.cache_seconds:
        return "the cache had lapsed anyway"
    if output > EXPIRED_OUTPUT_LIMIT and output * 4 > size:
        return "expired output passed a quarter of the request"
    if freed * info.cache_read * REQUESTS_AHEAD > (info.cache_write - info.cache_read) * (size - freed):
        return "it pays at this model's prices"
    return ""
