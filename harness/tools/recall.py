"""Returns an original from the session's store. Nothing is run again."""

import re
import shlex

from msgspec import Struct

from harness.context.memory import Memory
from harness.context.repack import room_for_result
from harness.context.session import entry_line
from harness.context.tracked import TrackedItem
from harness.errors import HarnessError
from harness.records.marks import marker
from harness.records.text import clip
from harness.retrieval.text import terms
from harness.store.session import Session
from harness.tools import file_sync, read
from harness.tools.bench import Call
from harness.tools.tool import Result, Tool
from harness.workspace.files.reading import lines_of

UNASKED_TOKENS = 8000
MOST_MATCHES = 20


class Arguments(Struct):
    id: str = ""
    query: str = ""
    offset: int = 1
    limit: int = 0


async def run(call: Call, arguments: Arguments) -> Result:
    bench, id = call.bench, arguments.id.strip("[] ")
    if re.fullmatch(r"j\d{1,9}", id):
        return Result(bench.processes.read(int(id[1:])) or "(no output)", trimming="log")
    if id.startswith("k") and (passage := bench.library.knowledge.passage(id)):
        return Result(f"[{passage.id}] {passage.title} ({passage.source})\n{passage.content}")
    slot = bench.memory.find(id)
    if slot and (span := slot.span or slot.item.span) and not arguments.query:
        # Code is recalled as it is now: its old text could only mislead.
        first = max(arguments.offset, span.first)
        return await read.run(call, read.Arguments(span.path, first, arguments.limit or span.last - first + 1))
    room = room_for_result(bench.memory, bench.budget)
    room = room if arguments.limit > 0 else min(room, UNASKED_TOKENS)
    text = await recall(bench.memory, bench.log.session, arguments, room)
    then = slot.item.quotes if slot else {}
    now = file_sync.quotes_in(bench, shlex.join(then), "\n".join(line for lines in then.values() for line in lines))
    if any(lines.keys() - now.get(path, {}).keys() for path, lines in then.items()):
        text = f"{marker('as it was then; files that it shows have changed since')}\n{text}"
    return Result(text, trimming="none")


async def recall(memory: Memory, session: Session, arguments: Arguments, tokens: int = UNASKED_TOKENS) -> str:
    id = arguments.id.strip("[] ")
    if not (id or arguments.query.strip()):
        raise HarnessError("Give an `id`, a `query`, or both.")
    if id in memory.entries:
        return entry_line(memory.entries[id])
    if (slot := memory.find(id)) is None and id:
        raise HarnessError(f"There is no item {id}. Search with `query`.")
    if slot is None or arguments.query.strip():
        return await _search(session, [slot] if slot else _searchable(memory), arguments.query)
    lines = _rows(await original(session, slot))
    first = max(arguments.offset, 1)
    wanted = lines[first - 1 :][: arguments.limit if arguments.limit > 0 else None]
    shown = wanted[: read.fitting(wanted, tokens)]
    heading = f"{id} {slot.item.title}, lines {first}-{first + len(shown) - 1} of {len(lines)}"
    return "\n".join([marker(heading), *shown])


async def original(session: Session, slot: TrackedItem) -> str:
    item = slot.item
    if span := slot.span or item.span:
        return "\n".join(lines_of(await session.text(span.version))[span.first - 1 : span.last])
    return await session.text(item.original) if item.original else item.text


def _rows(text: str, width: int = 4000) -> list[str]:
    """Lines, with a very long one folded so that all of it can be paged through."""
    return [line[start : start + width] for line in text.split("\n") for start in range(0, len(line) or 1, width)]


def _searchable(memory: Memory) -> list[TrackedItem]:
    slots = (*memory.slots.values(), *memory.gone.values())
    kept = (slot for slot in slots if slot.item.kind in ("message", "prose", "output") and slot.mark != "dropped")
    return sorted((slot for slot in kept if not slot.stub.startswith("recall")), key=lambda slot: -slot.order)


async def _search(session: Session, slots: list[TrackedItem], query: str) -> str:
    """Lines with the whole query first, then with the most of its terms; the newest of equals."""
    phrase, wanted = query.strip().casefold(), set(terms(query))
    # A stem can end in a letter that the word does not have.
    hints = [phrase, *(term[: max(len(term) - 1, 3)] for term in wanted)]
    likely = re.compile("|".join(map(re.escape, hints)), re.IGNORECASE)
    found: list[tuple[int, str]] = []
    for slot in slots:
        text = await original(session, slot)
        for number, line in enumerate(_rows(text) if likely.search(text) else (), 1):
            if not (match := likely.search(line)):
                continue
            exact = line.casefold().find(phrase)
            if score := len(wanted) + 1 if exact >= 0 else len(wanted.intersection(terms(line))):
                start = max((exact if exact >= 0 else match.start()) - 200, 0)
                found.append((score, f"{slot.item.id}:{number}: {clip(line[start:], 400)}"))
        found = sorted(found, key=lambda pair: -pair[0])[:MOST_MATCHES]
    return "\n".join(line for score, line in found if score * 2 > found[0][0]) or "Nothing found."


RECALL = Tool(
    "recall",
    "Get back cut or evicted text by id (offset and limit in lines), or search it all.",
    Arguments,
    {"id": "string", "query": "string", "offset": "integer", "limit": "integer"},
    lambda arguments: f"{arguments.id} {arguments.query}".strip(),
    run,
)
