"""Pins files, folders, line ranges and symbols: they stay in view until the user lets them go."""

from harness.agent.intake import targets
from harness.context import code, entries
from harness.errors import HarnessError
from harness.records.events import Captured, Marked
from harness.records.marks import marker
from harness.records.text import thousands
from harness.tools import file_sync
from harness.tools.bench import Bench, count
from harness.workspace.files.paths import locate

NOTE = "pinned by the user"
LARGEST_WINDOW = 1_000_000  # assumed until a model is chosen
MOST_CHARACTERS_A_TOKEN = 12


async def pin(bench: Bench, target: str) -> list[str]:
    """All of the target or none of it. Returns the files that it covers."""
    return _pin_all(bench, target, await _resolve(bench, target))


async def pin_for_user(bench: Bench, target: str, quote: str) -> list[str]:
    """A model may pin only what the user asked it to, and only inside the project."""
    if entries.find_backing(bench.memory, quote) is None:
        raise HarnessError("Only the user pins: give their request as `quote`, in their exact words.")
    excerpts = await _resolve(bench, target)
    if not all(locate(bench.root, excerpt.path).inside for excerpt in excerpts):
        raise HarnessError(f"Cannot pin {target}: it is outside the project. The user can, with /pin.")
    return _pin_all(bench, target, excerpts)


async def _resolve(bench: Bench, target: str) -> list[targets.Excerpt]:
    try:
        return await targets.resolve(bench, target.replace('"', "").strip())
    except HarnessError as error:
        raise HarnessError(f"Cannot pin {target}: {error}") from None


def _pin_all(bench: Bench, target: str, excerpts: list[targets.Excerpt]) -> list[str]:
    window = bench.memory.info.window if bench.memory.info else LARGEST_WINDOW
    room = window
    for excerpt in excerpts:
        room -= count(excerpt.text(NOTE)[: room * MOST_CHARACTERS_A_TOKEN])
        if room <= 0:
            raise HarnessError(
                f"Cannot pin {target}: it is larger than the {thousands(window)} window. Pin a range or a symbol."
            )
    for excerpt in excerpts:
        _add(bench, excerpt)
    return [excerpt.path for excerpt in excerpts]


def _add(bench: Bench, excerpt: targets.Excerpt) -> None:
    span = file_sync.span_of(bench, excerpt.path, excerpt.snapshot, excerpt.first, excerpt.last)
    for tracked in bench.memory.of_kind("pin"):
        if tracked.span == span:
            if not tracked.is_held:
                bench.log.record(Marked(tracked.id, "kept"))
            return
    text = excerpt.text(NOTE)
    if code.is_in_view(bench.memory, span):
        text = marker(f"the user pinned {span}, which is in view above")
    bench.log.record(Captured(bench.item("pin", str(span), text, "you pinned it", span=span)))
