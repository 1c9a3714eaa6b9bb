"""The code that a command changed. It counts as the model's own, so a repack keeps it as it keeps an edit."""

from contextlib import suppress
from dataclasses import dataclass, field

from harness.context.expiry import OWN_CHANGE_LINES
from harness.errors import HarnessError
from harness.records import hunks
from harness.records.items import Span
from harness.secrets import is_secret_file
from harness.tools import file_sync
from harness.tools.bench import Bench, count
from harness.workspace.files.linediff import changed_blocks
from harness.workspace.files.reading import decode, lines_of

MOST_FILES = 12  # more are a checkout, a build or a formatter's sweep
MOST_TOKENS = 4000
CONTEXT_LINES = 3


@dataclass
class CommandChanges:
    counts: dict[str, tuple[int, int]]  # path -> lines added and removed, where known
    spans: list[Span] = field(default_factory=list)


async def examine(bench: Bench, paths: list[str], before: dict[str, bytes]) -> CommandChanges:
    """`before` holds the earlier content of those paths that are worth a look; a new file's is empty."""
    changes = CommandChanges(dict.fromkeys(paths, (0, 0)))
    line_room, token_room = OWN_CHANGE_LINES, MOST_TOKENS
    for path, data in sorted(before.items(), key=lambda pair: not pair[1]):  # files that were there come first
        if is_secret_file(path) or len(data) > file_sync.LARGEST_FOLLOWED:
            continue
        with suppress(HarnessError, OSError):  # it is gone, or is not text
            if (bench.root / path).stat().st_size > file_sync.LARGEST_FOLLOWED:
                continue
            snapshot = await file_sync.capture(bench, path)
            old = lines_of(bench.clean(decode(data))) if data else []
            blocks = changed_blocks(old, snapshot.lines)
            added = sum(block.new_end - block.new_start for block in blocks)
            removed = sum(block.old_end - block.old_start for block in blocks)
            changes.counts[path] = (added, removed)
            for group in hunks.grouped(blocks, CONTEXT_LINES):
                shown = hunks.with_context(group, CONTEXT_LINES, len(old))
                lines = snapshot.lines[shown.new_start : shown.new_end]
                if not lines or len(lines) > line_room or count("\n".join(lines)) > token_room:
                    continue
                line_room -= len(lines)
                token_room -= count("\n".join(lines))
                changes.spans.append(file_sync.span_of(bench, path, snapshot, shown.new_start + 1, shown.new_end))
    return changes
