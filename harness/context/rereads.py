"""Notices a model that fetches the same code again and again, because it never fits together."""

from harness.context.memory import Memory
from harness.context.repack import NO_ROOM
from harness.records.events import ToolFinished
from harness.records.items import Item

MOST_EVICTIONS = 2  # of the same code, with nothing changed in between


class Rereads:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._reads: list[Item] = []

    def going_in_circles(self, results: list[ToolFinished]) -> list[str]:
        """What was read, once one of `results` brings back what has left too often."""
        for result in results:
            item = result.item
            if result.diff or any(not result.changed.keys().isdisjoint(_files(read)) for read in self._reads):
                self._reads.clear()
            elif _files(item) and not (item.span and result.summary):
                gone = [read for read in self._reads if self._was_crowded_out(read)]
                self._reads.append(item)
                if sum(_repeats(item, read) for read in gone) >= MOST_EVICTIONS:
                    return list(dict.fromkeys(path for read in (item, *gone) for path in _files(read)))
        return []

    def _was_crowded_out(self, read: Item) -> bool:
        """Output that only aged says nothing about room."""
        slot = self._memory.gone.get(read.id)
        return slot is not None and (read.span is not None or slot.gone == NO_ROOM)


def _files(item: Item) -> list[str]:
    return [item.span.path] if item.span else list(item.quotes)


def _repeats(item: Item, earlier: Item) -> bool:
    if not (item.span and earlier.span):
        return (item.title, item.quotes) == (earlier.title, earlier.quotes)
    middle = (item.span.first + item.span.last) // 2
    return item.span.path == earlier.span.path and earlier.span.first <= middle <= earlier.span.last
