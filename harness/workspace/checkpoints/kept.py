"""The versions that an undo copies out as plain files, for the user to open."""

from pathlib import Path

from harness.errors import HarnessError
from harness.workspace.checkpoints import cap
from harness.workspace.checkpoints.reversal import Reversal

OWNER_ONLY = 0o600


def keep(reversal: Reversal, root: Path, kept: Path, checkpoints_folder: Path, room: int) -> list[str]:
    """Copies what the undo replaces unsurely, and the earlier version of what it leaves. Returns news for the user."""
    replaced = [move.path for move in reversal.moves.values() if move.unsure and move.before.digest]
    earlier = {path: reversal.content(state) for path, state in reversal.left.items() if state.is_file}
    sizes = {path: (root / path).lstat().st_size for path in replaced} | {path: len(earlier[path]) for path in earlier}
    if not sizes:
        return []
    chosen, total = [], 0
    for path in sorted(sizes, key=sizes.__getitem__):
        if total + sizes[path] <= room:
            chosen.append(path)
            total += sizes[path]
    news = cap.trim_kept(checkpoints_folder, room - total)
    reversal.set_aside(kept, [path for path in chosen if path not in earlier])
    for path in earlier.keys() & chosen:
        _write(kept / path, earlier[path])
    if len(chosen) < len(sizes):
        news.append(
            "The largest of the other versions were not copied out; /redo brings back those that were replaced."
        )
    return news


def _write(copy: Path, data: bytes) -> None:
    try:
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.touch(OWNER_ONLY)
        copy.write_bytes(data)
    except OSError as error:
        raise HarnessError(f"Nothing was restored, as no copy could be kept in {copy}: {error}.") from error
