"""What everyday git writes outside the project. The sandbox opens it only for a command that runs git."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.workspace.repository import Repository, ask_git, is_git_folder, repository_of
from harness.workspace.scratch import created
from harness.workspace.shell_policy.verdict import GitPlan


@contextmanager
def opened_for(plan: GitPlan, root: Path, written: Sequence[Path]) -> Iterator[list[Path]]:
    """The paths to open. `written` is where the command line shows writes outside the project."""
    repository = repository_of(root)
    new_folders = [Path(folder) for folder in plan.new_folders if _is_vacant(Path(folder))]
    made = _make(new_folders)
    paths = list(new_folders)
    if plan.runs:
        paths += _key_stores()
    if repository:
        paths += _in_repository(plan, repository, written)
    try:
        yield paths
    finally:
        for folder in made:
            with suppress(OSError):  # git has filled it
                folder.rmdir()


def _in_repository(plan: GitPlan, repository: Repository, written: Sequence[Path]) -> list[Path]:
    paths = []
    if plan.moves_tree:
        paths.append(repository.top)
    if plan.push_targets:
        paths += _local_remotes(repository, plan.push_targets)
    for worktree in repository.linked_worktrees():
        if any(path.is_relative_to(worktree) for path in written):
            paths.append(worktree)
        if str(worktree) in plan.removed_worktrees and worktree.parent != Path("/"):
            paths.append(worktree.parent)  # a folder that is a mount cannot be removed
    return paths


def _key_stores() -> list[Path]:
    """gpg keeps locks and sockets beside its keys, and ssh records the hosts that it meets."""
    home = Path.home()
    paths = [Path(os.environ.get("GNUPGHOME") or home / ".gnupg"), home / ".ssh/known_hosts"]
    runtime_folder = Path(f"/run/user/{os.getuid()}")
    if os.access(runtime_folder, os.W_OK):
        paths.append(created(runtime_folder / "gnupg"))
    return paths


def _local_remotes(repository: Repository, named: Sequence[str]) -> list[Path]:
    addresses = list(named)
    for line in "".join(ask_git(repository.top, "remote", "-v")).splitlines():
        addresses.append(line.partition("\t")[2].rpartition(" (")[0])
    folders: list[Path] = []
    for address in addresses:
        path = repository.top / os.path.expanduser(address.removeprefix("file://"))  # noqa: PTH111
        folders += filter(is_git_folder, (path, path / ".git", Path(f"{path}.git")))
    return folders


def _is_vacant(folder: Path) -> bool:
    try:
        return not any(folder.iterdir())
    except OSError:
        return not os.path.lexists(folder)


def _make(folders: list[Path]) -> list[Path]:
    """Only what exists can be mounted, and git accepts an empty folder. Returns those made, deepest first."""
    made = []
    for folder in folders:
        for each in (*reversed(folder.parents), folder):
            with suppress(OSError):
                each.mkdir()
                made.append(each)
    return made[::-1]
