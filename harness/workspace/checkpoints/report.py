"""Changes in words and as a diff."""

import stat

from harness.records.text import listed, well_formed
from harness.secrets import Secrets
from harness.workspace.checkpoints.states import ABSENT, PathChange, net
from harness.workspace.checkpoints.store import CheckpointStore
from harness.workspace.files.linediff import unified
from harness.workspace.files.reading import decode

DIFF_CHARS = 400_000
DIFF_FILES = 200
LARGEST_DIFFED = 4 << 20


def uncovered(changes: list[PathChange], beyond: list[str]) -> str:
    sentences = []
    if missed := sorted({change.path for change in changes if not change.reversible}):
        sentences.append(f"These changed but are ignored or too large, so they stay as they are: {listed(missed)}.")
    if beyond:
        sentences.append(f"These are unreadable or past the limits of checkpoints: {listed(sorted(beyond))}.")
    sentences.append(
        "Undo does not cover what commands did to ignored files, to git's history and index, or outside the project."
    )
    return well_formed(" ".join(sentences))


def diff(store: CheckpointStore, changes: list[PathChange], secrets: Secrets) -> str:
    chains = net(changes)
    waiting = [each for path in sorted(chains) for each in chains[path] if each.before.digest or each.after.digest]
    text = ""
    for number, change in enumerate(waiting):
        if len(text) > DIFF_CHARS or number == DIFF_FILES:
            text += f"Also changed: {listed([each.path for each in waiting[number:]])}\n"
            break
        text += _mode_line(change) + _file_diff(store, change, secrets)
    return well_formed(text)


def _mode_line(change: PathChange) -> str:
    path, before, after, _ = change
    if ABSENT in (before, after) or before.mode == after.mode:
        return ""
    return f"Mode of {path}: {stat.filemode(before.mode)} to {stat.filemode(after.mode)}\n"


def _file_diff(store: CheckpointStore, change: PathChange, secrets: Secrets) -> str:
    """Masks first, because a diff cuts long lines and shows keys without their first line."""
    path, before, after, _ = change
    if before.digest == after.digest:
        return ""
    if not before.digest:
        what = "Added"
    elif not after.digest:
        what = "Removed"
    else:
        what = "Changed"
    versions = [store.get(state.digest) if state.digest else b"" for state in (before, after)]
    if max(map(len, versions)) > LARGEST_DIFFED:
        return f"{what}: {path} (too large to show)\n"
    old, new = (decode(data) if data else "" for data in versions)
    if "\0" in old or "\0" in new:
        return f"{what}: {path} (binary)\n"
    text = unified(secrets.mask(old), secrets.mask(new), path).text
    if text and what == "Changed":
        return text
    return f"{what}: {path}\n{text}"
