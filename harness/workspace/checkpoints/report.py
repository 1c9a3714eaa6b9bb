"""Changes in words and as a diff."""

import stat

from harness.records.text import listed, well_formed
from harness.secrets import Secrets
from harness.workspace.checkpoints.reversal import Reversal
from harness.workspace.checkpoints.states import ABSENT, PathChange, net, private_paths
from harness.workspace.files.linediff import unified
from harness.workspace.files.reading import decode

DIFF_CHARS = 400_000
DIFF_FILES = 200
LARGEST_DIFFED = 4 << 20
NEVER_COVERED = "Undo does not cover what commands did to build output, to git's own state, or outside the project."
HOME_NOT_COVERED = (
    "This folder is or holds your home, so it is not copied: undo covers edits, but of what commands change only "
    "the files that git tracks. Start in a project's folder for more."
)


def uncovered(changes: list[PathChange], beyond: list[str], left: list[str]) -> str:
    sentences = []
    without_copy = {change.path for change in changes if not change.reversible}
    partly = without_copy & net(changes).keys()
    missed = sorted(without_copy - partly)
    if partly:
        sentences.append(f"These go back only as far as there are copies: {listed(sorted(partly))}.")
    if missed:
        why = "being build output or past the limits"
        sentences.append(f"These changed but have no copy, {why}, so they stay as they are: {listed(missed)}.")
    if left:
        sentences.append(f"These ignored files have changed again since, so they stay as they are: {listed(left)}.")
    if beyond:
        sentences.append(f"These are unreadable or past the limits of checkpoints: {listed(sorted(beyond))}.")
    return well_formed(" ".join(sentences))


def diff(reversal: Reversal, changes: list[PathChange], secrets: Secrets) -> str:
    """One diff a file: from what an undo would leave to what is on disk."""
    private = private_paths(changes)
    waiting = []
    for path, chain in sorted(net(changes).items()):
        before, now = reversal.targets[path] or chain[0].before, reversal.present[path]
        if before != now and (before.digest or now.digest):
            waiting.append(PathChange(path, before, now))
    text = ""
    for number, change in enumerate(waiting):
        if len(text) > DIFF_CHARS or number == DIFF_FILES:
            text += f"Also changed: {listed([each.path for each in waiting[number:]])}\n"
            break
        if reversal.targets[change.path] is None:
            text += "Later edits overlap in the next file, so they are included.\n"
        text += _mode_line(change) + _file_diff(reversal, change, secrets, change.path in private)
    return well_formed(text)


def _mode_line(change: PathChange) -> str:
    path, before, after, *_ = change
    if ABSENT in (before, after) or not after.known or before.mode == after.mode:
        return ""
    return f"Mode of {path}: {stat.filemode(before.mode)} to {stat.filemode(after.mode)}\n"


def _file_diff(reversal: Reversal, change: PathChange, secrets: Secrets, is_private: bool) -> str:
    """Masks first, because a diff cuts long lines and shows keys without their first line."""
    path, before, after, *_ = change
    if before.digest == after.digest:
        return ""
    if not after.known:
        return f"Changed: {path} (unreadable or too large to show)\n"
    if not before.digest:
        what = "Added"
    elif not after.digest:
        what = "Removed"
    else:
        what = "Changed"
    if is_private:
        return f"{what}: {path} (ignored or secret, so not shown)\n"
    versions = [reversal.content(state) if state.digest else b"" for state in (before, after)]
    if max(map(len, versions)) > LARGEST_DIFFED:
        return f"{what}: {path} (too large to show)\n"
    old, new = (decode(data) if data else "" for data in versions)
    if "\0" in old or "\0" in new:
        return f"{what}: {path} (binary)\n"
    text = unified(secrets.mask(old), secrets.mask(new), path).text
    if text and what == "Changed":
        return text
    return f"{what}: {path}\n{text}"
