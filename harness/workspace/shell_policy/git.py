"""Which git commands only read, and which throw work away."""

import os
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from harness.workspace.repository import ask_git
from harness.workspace.shell_policy.options import ParsedArguments, split
from harness.workspace.shell_policy.verdict import Objection, Use
from harness.workspace.shell_policy.words import UNKNOWN

STATUS_SECONDS = 3
GLOBAL_VALUED = "-C -c --git-dir --work-tree --namespace --config-env"
GLOBAL_HARMLESS = ("-C", "-P", "--no-pager", "--no-optional-locks", "--literal-pathspecs", "--version")
READING = frozenset(
    {"status", "diff", "log", "show", "blame", "grep", "shortlog", "describe", "rev-parse", "rev-list", "ls-files"}
    | {"ls-tree", "cat-file", "merge-base", "name-rev", "show-ref", "for-each-ref", "check-ignore", "diff-tree"}
    | {"count-objects", "cherry", "range-diff", "version"}
)
READING_ACTIONS = {
    "stash": ("list", "show"),
    "worktree": ("list",),
    "remote": ("", "get-url"),
    "reflog": ("", "show"),
    "submodule": ("", "status"),
    "config": ("get", "list"),
}
LIST_FILTERS = "-l --list --contains --no-contains --merged --no-merged --points-at"
LIST_OPTIONS = f"{LIST_FILTERS} -a -r -v -n --all --remotes --verbose --show-current --sort --format --no-color --color"
UNSAFE = "--output --ext-diff --open-files-in-pager --exec --extcmd --upload-pack --receive-pack --template --help"
UNSAFE_SHORT = {"grep": "-O", "rebase": "-x", "difftool": "-x", "clone": "-u -c --config", "ls-remote": "-u"}
RUNNING_ACTIONS = {"bisect": "run", "submodule": "foreach", "hook": "run"}
TEXT_VALUED = {"commit": "-m --message", "tag": "-m", "stash": "-m", "grep": "-e", "log": "-S -G -L --grep"}
OTHER_VALUED = {"clean": "-e --exclude", "checkout": "-b -B", "restore": "-s --source", "switch": "-c -C", "push": "-o"}


def without_globals(arguments: Sequence[str]) -> list[str]:
    return split(arguments, GLOBAL_VALUED, stop_at_operand=True).operands


def git_use(arguments: Sequence[str], folder: str, is_dirty: Callable[[str, bool], bool]) -> Use:
    head = split(arguments, GLOBAL_VALUED, stop_at_operand=True)
    for option in head.find("-C"):
        folder = os.path.join(folder, option.value)  # noqa: PTH118
    command, *rest = head.operands or ["version"]
    text = TEXT_VALUED.get(command, "")
    parsed = split(rest, f"{text} {OTHER_VALUED.get(command, '')}")
    action = parsed.operands[0] if parsed.operands else ""

    use = Use(_only_reads(command, action, parsed))
    if head.find("-C"):
        use.paths.append(folder)
    values = [option.value for option in parsed.options if option.name not in text.split()]
    values += [option.word[2:] for option in parsed.options if not option.word.startswith("--") and not option.value]
    use.others = [os.path.join(folder, word) for word in values if word]  # noqa: PTH118
    operands = parsed.operands
    if command == "grep" and _starts_with_pattern(action, rest, parsed):
        operands = operands[1:]
    use.paths += [os.path.join(folder, word) for word in operands]  # noqa: PTH118
    use.reshapes = bool(parsed.find("--word-diff-regex --color-words") or (command == "grep" and parsed.find("-o")))
    unsafe = [option for option in head.options if option.name not in GLOBAL_HARMLESS]
    for option in unsafe + parsed.find(f"{UNSAFE} {UNSAFE_SHORT.get(command, '')}"):
        use.objections.append(Objection(f"can write or run something else, through {option.name}", option.word))
    if RUNNING_ACTIONS.get(command) == action or (command == "config" and not use.only_reads):
        use.objections.append(Objection("can make git run other commands", action or None))
    if parsed.find("--global --system") and command == "config" and not use.only_reads:
        use.objections.append(Objection("changes settings outside the project"))

    if UNKNOWN in command or any(option.value.lower().startswith("alias.") for option in head.find("-c")):
        use.loss = "could be any git command"
    elif _discards_changes(command, action, rest, parsed, folder):
        if unsafe or UNKNOWN in folder or is_dirty(folder, command == "clean" and bool(parsed.find("-x -X"))):
            use.loss = "discards uncommitted changes"
    else:
        use.loss = _other_loss(command, action, parsed)
    return use


def has_changes(folder: str, count_ignored: bool) -> bool:
    """True also when git cannot say."""
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "safe.bareRepository=explicit"]
    command += ["status", "--porcelain", "--untracked-files=normal"]
    if count_ignored:
        command.append("--ignored")
    try:
        result = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=STATUS_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return True
    return bool(result.returncode or result.stdout)


def in_bare_repository(folder: str, root: str) -> bool:
    """A clone can carry one as ordinary files, with settings that make `git status` run anything."""
    path = Path(folder)
    return any(os.path.lexists(each / "HEAD") for each in (path, *path.parents) if each.is_relative_to(root))


def _starts_with_pattern(first_operand: str, rest: list[str], parsed: ParsedArguments) -> bool:
    """Whether the first operand of `git grep` is its pattern, and not a path."""
    if parsed.find("-e -f"):
        return False
    return not first_operand or "--" not in rest[: rest.index(first_operand)]


def _only_reads(command: str, action: str, parsed: ParsedArguments) -> bool:
    if command in ("branch", "tag"):
        known = LIST_OPTIONS.split()
        return all(o.name in known for o in parsed.options) and (not action or bool(parsed.find(LIST_FILTERS)))
    if command == "config" and parsed.options:
        names = {option.name for option in parsed.options} - {"--local", "--show-origin"}
        return bool(names) and names <= {"--get", "--get-all", "--get-regexp", "--list", "-l"}
    if command == "config" and len(parsed.operands) == 1 and "." in action:
        return True
    if command == "stash" and parsed.find("-m -- -p -u -k -a -q -S"):
        return False
    return command in READING or action in READING_ACTIONS.get(command, ())


def _discards_changes(command: str, action: str, rest: list[str], parsed: ParsedArguments, folder: str) -> bool:
    forced = bool(parsed.find("-f --force --discard-changes")) or any(UNKNOWN in word for word in rest)
    match command:
        case "reset":
            return forced or bool(parsed.find("--hard --merge"))
        case "checkout":
            last = parsed.operands[-1] if parsed.operands else ""
            names_files = bool(last) and (os.path.lexists(Path(folder, last)) or any(c in last for c in "*?[:"))
            by_option = "--" in rest or bool(parsed.find("-p --patch --ours --theirs --pathspec-from-file"))
            return forced or names_files or by_option or len(parsed.operands) > 1
        case "restore":
            return not parsed.find("-S --staged") or bool(parsed.find("-W --worktree"))
        case "clean":
            return not parsed.find("-n --dry-run")
        case "read-tree":
            return bool(parsed.find("-u"))
        case _:
            return forced and command in ("switch", "rm", "checkout-index", "submodule")


def _other_loss(command: str, action: str, parsed: ParsedArguments) -> str | None:
    forced = parsed.find("-f --force")
    if command == "push":
        by_name = any(word.startswith(("+", ":", UNKNOWN)) for word in parsed.operands)
        if forced or by_name or parsed.find("-d --delete --force-with-lease --mirror --prune"):
            return "can overwrite or delete history on the remote"
    if command == "stash" and action in ("drop", "clear"):
        return "deletes stashed work"
    if command == "branch" and (parsed.find("-D -M") or forced):
        return "can drop commits that no other branch has"
    if command == "worktree" and action == "remove" and forced:
        return "discards the uncommitted changes in a worktree"
    if removes_history(command, parsed):
        return "removes history"
    return None


def removes_history(command: str, parsed: ParsedArguments) -> bool:
    rewrites = command in ("filter-branch", "filter-repo", "prune") or (command == "gc" and parsed.find("--prune"))
    drops_reflog = command == "reflog" and parsed.operands[:1] in (["expire"], ["delete"])
    drops_ref = command == "update-ref" and parsed.find("-d")
    return bool(rewrites or drops_reflog or drops_ref)


def is_a_file_and_no_branch(word: str, folder: str) -> bool:
    if UNKNOWN in word + folder or not os.path.lexists(Path(folder, word)):
        return False
    return not ask_git(Path(folder), "rev-parse", "--verify", "--quiet", f"refs/heads/{word}")
