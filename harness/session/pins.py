"""Pins files, folders, line ranges and symbols: they stay in view until the user lets them go."""

from harness.context import code, entries
from harness.errors import HarnessError
from harness.llm.tokens import count
from harness.records.events import Captured, Marked
from harness.records.marks import marker
from harness.records.text import thousands
from harness.session import file_sync, targets
from harness.session.runtime import Runtime
from harness.workspace.files.paths import locate

NOTE = "pinned by the user"
LARGEST_WINDOW = 1_000_000  # assumed until a model is chosen
MOST_CHARACTERS_A_TOKEN = 12


async def pin(runtime: Runtime, target: str) -> list[str]:
    """All of the target or none of it. Returns the files that it covers."""
    return _pin_all(runtime, target, await _resolve(runtime, target))


async def pin_for_user(runtime: Runtime, target: str, quote: str) -> list[str]:
    """A model may pin only what the user asked it to, and only inside the project."""
    if entries.find_backing(runtime.memory, quote) is None:
        raise HarnessError("Only the user pins: give their request as `quote`, in their exact words.")
    excerpts = await _resolve(runtime, target)
    if not all(locate(runtime.root, excerpt.path).inside for excerpt in excerpts):
        raise HarnessError(f"Cannot pin {target}: it is outside the project. The user can, with /pin.")
    return _pin_all(runtime, target, excerpts)


async def _resolve(runtime: Runtime, target: str) -> list[targets.Excerpt]:
    try:
        return await targets.resolve(runtime, target.replace('"', "").strip())
    except HarnessError as error:
        raise HarnessError(f"Cannot pin {target}: {error}") from None


def _pin_all(runtime: Runtime, target: str, excerpts: list[targets.Excerpt]) -> list[str]:
    window = runtime.memory.info.window if runtime.memory.info else LARGEST_WINDOW
    room = window
    for excerpt in excerpts:
        room -= count(excerpt.text(NOTE)[: room * MOST_CHARACTERS_A_TOKEN])
        if room <= 0:
            raise HarnessError(
                f"Cannot pin {target}: it is larger than the {thousands(window)} window. Pin a range or a symbol."
            )
    for excerpt in excerpts:
        _add(runtime, excerpt)
    return [excerpt.path for excerpt in excerpts]


def _add(runtime: Runtime, excerpt: targets.Excerpt) -> None:
    span = file_sync.span_of(runtime, excerpt.path, excerpt.snapshot, excerpt.first, excerpt.last)
    for tracked in runtime.memory.of_kind("pin"):
        if tracked.span == span:
            if not tracked.is_held:
                runtime.record(Marked(tracked.id, "kept"))
            return
    text = excerpt.text(NOTE)
    if code.is_in_view(runtime.memory, span):
        text = marker(f"the user pinned {span}, which is in view above")
    runtime.record(Captured(runtime.new_item("pin", str(span), text, "you pinned it", span=span)))
