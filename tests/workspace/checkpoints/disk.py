"""Helpers that act on a project as the agent does."""

import os
from pathlib import Path

from tests.workspace.shell import sh


def picture(root):
    """Every path outside .git, with its mode and its content or target."""
    found = {}
    for folder, subfolders, files in os.walk(root):
        subfolders[:] = [name for name in subfolders if name != ".git"]
        for path in (Path(folder, name) for name in subfolders + files):
            content = path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
            found[str(path.relative_to(root))] = path.lstat().st_mode, content
    return found


def edit(checkpoints, turn, path, text):
    checkpoints.record_edit(turn, path, path.read_bytes() if path.exists() else None, text.encode())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def command(checkpoints, turn, root, script):
    checkpoints.before_command(turn)
    sh(root, script)
    return checkpoints.after_command(turn, script)


def undo(checkpoints, to_turn=None):
    return checkpoints.apply(checkpoints.plan_undo(to_turn), include_unsure=True)


def redo(checkpoints):
    return checkpoints.apply(checkpoints.plan_redo(), include_unsure=True)
