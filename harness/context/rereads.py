"""Notices a model that fetches the same code again and again, because it never fits together."""

from harness.context.memory import Memory
from harness.records.events import ToolFinished
from harness.records.items import Item

MOST_EVICTIONS = 2  # of the same code, with nothing changed in between


class Rereads:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._reads: list[Item] = []

    def going_in_circles(self, results: list[ToolFinished]) -> list[str]:
        """The files that were read, once one of `results` brings back what has been crowded out too often."""
        for result in results:
            item = result.item
            was_in_view = bool(item.span and result.summary)
            if self._is_progress(result):
                self._reads.clear()
            elif _files(item) and not was_in_view:
                crowded_out = [read for read in self._reads if self._was_crowded_out(read)]
                self._reads.append(item)
                if sum(1 for read in crowded_out if _repeats(item, read)) >= MOST_EVICTIONS:
                    return list(dict.fromkeys(path for read in (item, *crowded_out) for path in _files(read)))
        return []

    def _is_progress(self, result: ToolFinished) -> bool:
        return bool(result.diff) or any(path in result.changed for read in self._reads for path in _files(read))

    def _was_crowded_out(self, read: Item) -> bool:
        """What only aged says nothing about room."""
        tracked = self._memory.gone.get(read.id)
        return tracked is not None and tracked.crowded_out


def _files(item: Item) -> list[str]:
    return [item.span.path] if item.span else list(item.quotes)


def _repeats(item: Item, earlier: Item) -> bool:
    if not (item.span and earlier.span):
        return (item.title, item.quotes) == (earlier.title, earlier.quotes)
    middle = (item.span.first + item.span.last) // 2
    return item.span.path == earlier.span.path and earlier.span.first <= middle <= earlier.span.last
