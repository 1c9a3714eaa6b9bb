"""Keeps the code in view true to the disk."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from harness.context import code
from harness.context.corrections import Author, Comparison
from harness.context.memory import Memory
from harness.context.quotes import quoted
from harness.errors import HarnessError
from harness.records.events import FileChanged
from harness.records.items import Quotes, Span
from harness.stamps import stamp_of
from harness.tools.bench import Bench, count
from harness.workspace.files.linediff import changed_blocks
from harness.workspace.files.listing import project_files
from harness.workspace.files.naming import named_files
from harness.workspace.files.reading import lines_of, read_bytes
from harness.workspace.files.snapshots import Snapshot

LARGEST_FOLLOWED = 4 << 20  # bytes; a read of a larger file is treated as output
LINE_PREFIX = re.compile(r"^(?:[^\s:]+?:\d+:|[^\s:]+?-\d+-|[^\s:]+\.\w+:|\s*\d+ ?[\t:|-]|[+>])")


def followed(memory: Memory) -> dict[str, str]:
    """Each file that the request shows, with the version of its code, if any."""
    items = memory.items.values()
    quoted = {path: "" for tracked in items for path, lines in tracked.quotes.items() if lines}
    return quoted | {tracked.span.path: tracked.span.version for tracked in items if tracked.span}


async def sync(bench: Bench, author: Author = "outside") -> None:
    """Records a correction for every file in view that has changed."""
    files = followed(bench.memory)
    bench.snapshots.keep_only(files)
    for path in files if bench.managed else ():
        if bench.snapshots.may_have_changed(path):
            await sync_file(bench, path, author)


async def sync_file(bench: Bench, path: str, author: Author | Literal["edit"] = "outside") -> None:
    memory, snapshots = bench.memory, bench.snapshots
    if not bench.managed or (version := followed(memory).get(path)) is None:
        return
    before = snapshots.latest(path)
    old = await lines_at(bench, path, version) if version else []
    snapshots.note(path)
    try:
        now = snapshots.take(path)
    except HarnessError:
        if path not in memory.missing:
            bench.log.record(_vanished(bench, Comparison(memory, path, old, [], "", [], count), before))
        return
    hunks = changed_blocks(old, now.lines) if version not in ("", now.version) else []
    comparison = Comparison(memory, path, old, now.lines, now.version, hunks, count)
    if not comparison.matters:
        return
    if comparison.spans:
        bench.log.session.put_nodes(now.nodes)
    if author == "edit":
        bench.log.record(comparison.silent())
    elif bench.settings.context_mode.layers.task.refresh_on_file_change:
        bench.log.record(comparison.corrected(author))
    else:
        bench.log.record(comparison.unrefreshed(author))


async def capture(bench: Bench, path: str) -> Snapshot:
    """The file as it is now, with all that is in view of it brought to that same version."""
    while True:
        await sync_file(bench, path)
        snapshot = bench.snapshots.take(path)
        if not bench.managed or followed(bench.memory).get(path, "") in ("", snapshot.version):
            return snapshot


def span_of(bench: Bench, path: str, snapshot: Snapshot, first: int, last: int) -> Span:
    bench.log.session.put_nodes(snapshot.nodes)
    return Span(path, first, last, snapshot.version, whole=first == 1 and last == len(snapshot.lines))


async def lines_at(bench: Bench, path: str, version: str) -> list[str]:
    latest = bench.snapshots.latest(path)
    return latest.lines if latest and latest.version == version else lines_of(await bench.log.session.text(version))


async def files_in_view(bench: Bench) -> code.Files:
    files: dict[str, list[str]] = {}
    versions: dict[str, str] = {}
    while versions != (versions := followed(bench.memory)):  # a pin can arrive while the store is read
        present = [
            (path, version) for path, version in versions.items() if version and path not in bench.memory.missing
        ]
        files = {path: await lines_at(bench, path, version) for path, version in present}
    return files


def quotes_in(bench: Bench, subject: str, output: str) -> dict[str, Quotes]:
    """The lines of project files that output shows, as that of grep, cat or a traceback does."""
    lines, known = output.split("\n"), followed(bench.memory)
    shown = {*lines, *(LINE_PREFIX.sub("", line) for line in lines)}
    found = {}
    for name in named_files(bench.root, output, subject) if bench.managed else ():
        if (stamp := stamp_of(bench.root / name)) and stamp.size <= LARGEST_FOLLOWED:
            if name not in known:
                bench.snapshots.note(name)
            with suppress(HarnessError):  # output is UTF-8, so only UTF-8 lines can be in it
                found[name] = quoted(read_bytes(bench.root / name).decode("utf-8-sig", "replace").split("\n"), shown)
    return {name: quotes for name, quotes in found.items() if quotes}


def _vanished(bench: Bench, comparison: Comparison, before: Snapshot | None) -> FileChanged:
    path = bench.root / comparison.path
    if path.exists():
        return comparison.missing("can no longer be read as text")
    if comparison.spans and (name := _new_name(bench, comparison, before)):
        return comparison.renamed(name)
    return comparison.missing("was deleted")


def _new_name(bench: Bench, comparison: Comparison, before: Snapshot | None) -> str | None:
    """The one file with the same text. Only files of the same size are read, or after a restart, of a like size."""
    size = before.size if before else sum(len(line.encode()) + 1 for line in comparison.old)
    slack = 0 if before else len(comparison.old) + 3  # line endings and a byte order mark
    suffix, taken, same = Path(comparison.path).suffix, followed(bench.memory), []
    for name in project_files(bench.root):
        if name.endswith(suffix) and not taken.get(name):
            with suppress(HarnessError, OSError):
                fits = size and abs((bench.root / name).stat().st_size - size) <= slack
                if fits and bench.snapshots.take(name).lines == comparison.old:
                    same.append(name)
    return same[0] if len(same) == 1 else None
