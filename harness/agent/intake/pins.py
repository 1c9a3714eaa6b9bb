"""Pins files, folders, line ranges and symbols."""

import asyncio
import re

from harness.context import task
from harness.errors import HarnessError
from harness.records.events import Captured, Marked
from harness.records.items import Span
from harness.records.marks import marker
from harness.records.text import thousands
from harness.retrieval.code.symbols import outline
from harness.secrets import is_secret_file
from harness.tools import file_sync
from harness.tools.bench import Bench, count
from harness.workspace.files.listing import project_files
from harness.workspace.files.paths import locate

RANGE = re.compile(r"(.+?)[:#]L?(\d{1,9})(?:\s*[-–]\s*L?(\d{1,9}))?")
SYMBOL_IN_FILE = re.compile(r"(.+?)(?:::?|#)([^\W\d][\w.]*)")
MOST_FILES = 200


class NotFound(HarnessError):
    pass


async def pin(bench: Bench, target: str) -> list[str]:
    """All of the target or none of it. Returns the files that it covers."""
    pieces = []
    for name, first, last in await _resolve(bench, target.replace('"', "").strip()):
        try:
            snapshot = await file_sync.capture(bench, name)
        except HarnessError:
            if last is None:
                continue  # a folder may hold files that are not text
            raise
        if first > max(len(snapshot.lines), 1):
            raise HarnessError(f"Cannot pin {target}: {name} has only {len(snapshot.lines)} lines.")
        pieces.append((name, snapshot, first, min(last or len(snapshot.lines), len(snapshot.lines))))
    if not pieces:
        raise HarnessError(f"Cannot pin {target}: it holds no text files.")
    room = bench.memory.info.window if bench.memory.info else 1_000_000
    texts = []
    for name, snapshot, first, last in pieces:
        texts.append(task.block(name, first, last, snapshot.lines, ", pinned by the user"))
        if (room := room - count(texts[-1][: max(room, 0) * 12])) <= 0:
            window = thousands(bench.memory.info.window) if bench.memory.info else "model's"
            raise HarnessError(f"Cannot pin {target}: it is larger than the {window} window. Pin a range or a symbol.")
    for (name, snapshot, first, last), text in zip(pieces, texts, strict=True):
        _add(bench, file_sync.span_of(bench, name, snapshot, first, last), text)
    return [name for name, *_ in pieces]


def _add(bench: Bench, span: Span, text: str) -> None:
    memory = bench.memory
    if same := next((slot for slot in memory.of_kind("pin") if slot.span == span), None):
        if not same.held:
            bench.log.record(Marked(same.item.id, "kept"))
        return
    if task.in_view(memory, span.path, span.version).issuperset(task.numbers(span)):
        text = marker(f"the user pinned {span}, which is in view above")
    bench.log.record(Captured(bench.item("pin", str(span), text, "you pinned it", span=span)))


async def _resolve(bench: Bench, target: str) -> list[tuple[str, int, int | None]]:
    """(file, first line, last line). The last is 0 for the end of a named file, and None for one in a folder."""
    place = locate(bench.root, target)
    if place.path.is_dir():
        prefix = "" if place.name == "." else f"{place.name}/"
        listed = await asyncio.to_thread(project_files, bench.root if place.inside else place.path)
        names = [name for name in listed if name.startswith(prefix)] if place.inside else [prefix + n for n in listed]
        if len(names) > MOST_FILES:
            raise HarnessError(f"Cannot pin {target}: it holds {len(names)} files, and the limit is {MOST_FILES}.")
        return [(name, 1, None) for name in names if not is_secret_file(name)]
    if name := await find_file(bench, target):
        return [(name, 1, 0)]
    if (lines := RANGE.fullmatch(target)) and (name := await find_file(bench, lines[1])):
        first, last = int(lines[2]), int(lines[3] or lines[2])
        if not 0 < first <= last:
            raise HarnessError(f"Cannot pin {target}: lines are counted from 1, and the first comes first.")
        return [(name, first, last)]
    if (named := SYMBOL_IN_FILE.fullmatch(target)) and (name := await find_file(bench, named[1])):
        symbols = outline(name, bench.snapshots.take(name).text)
        if found := [symbol for symbol in symbols if named[2] in (symbol.name, symbol.qualified)]:
            return [(name, symbol.first, symbol.last) for symbol in found]
        raise HarnessError(f"Cannot pin {target}: {name} does not define {named[2]}.")
    if re.fullmatch(r"[^\W\d][\w.]*", target):
        places = await asyncio.to_thread(lambda: bench.library.searchable().definitions(target))
        if len(paths := sorted({place.path for place in places})) > 1:
            raise HarnessError(f"{target} is defined in {', '.join(paths[:5])}. Pin one as {paths[0]}:{target}.")
        if places:
            return [(place.path, place.first, place.last) for place in places]
    raise NotFound(f"Cannot pin {target}: no such file, folder or symbol.")


async def find_file(bench: Bench, name: str) -> str | None:
    """The file at `name`, or else the only one whose path ends so, in any case."""
    if (place := locate(bench.root, name)).path.exists():
        return place.name
    if "." not in name and "/" not in name:
        return None
    ending = f"/{name}".casefold()
    found = [
        path for path in await asyncio.to_thread(project_files, bench.root) if f"/{path}".casefold().endswith(ending)
    ]
    if len(found) > 1:
        raise HarnessError(f"{name} could be {', '.join(found[:5])}. Give more of the path.")
    return found[0] if found else None
