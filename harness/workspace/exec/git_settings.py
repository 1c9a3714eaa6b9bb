"""Git must be able to write its settings. This notices the few that would make it run a program later."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.workspace.repository import ask_git, repository_of

RUNS_A_PROGRAM = re.compile(
    r"core\.(?:hookspath|fsmonitor|sshcommand|gitproxy|askpass|pager|editor)|sequence\.editor|diff\.external"
    r"|(?:pager|filter|include|includeif)\..+|(?:difftool|mergetool|browser|man)\..+\.path|interactive\.difffilter"
    r"|.+\.(?:\w*command|\w*cmd|\w*hook|program|helper|driver|textconv|uploadpack|receivepack)"
)
HARMLESS_VALUE = re.compile(r"|true|false|cat|less|store|cache|git-lfs [\w% -]+")


class Setting(NamedTuple):
    file: Path
    key: str
    value: str


class GitSettings:
    """Watches one command."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._before: dict[Path, bytes] = {}

    def before(self) -> None:
        self._before = self._contents()

    def added(self) -> list[Setting]:
        """The new settings that name a program."""
        added = []
        for file, content in self._contents().items():
            earlier = self._before.get(file, b"")
            if content != earlier:
                known = _parsed(file, earlier)
                added += [each for each in _parsed(file, content) if each not in known and _names_a_program(each)]
        return added

    def put_back(self, settings: list[Setting]) -> None:
        """What else the command has set, such as a branch's upstream, stays."""
        for file, key in {(each.file, each.key) for each in settings}:
            ask_git(Path("/"), "config", "--file", str(file), "--unset-all", key)
            for earlier in _parsed(file, self._before.get(file, b"")):
                if earlier.key == key:
                    ask_git(Path("/"), "config", "--file", str(file), "--add", key, earlier.value)

    def _contents(self) -> dict[Path, bytes]:
        repository = repository_of(self._root)
        if not repository:
            return {}
        contents = {}
        for folder in repository.git_folders():
            for file in (folder / "config", folder / "config.worktree"):
                with suppress(OSError):
                    contents[file] = file.read_bytes()
        return contents


def _parsed(file: Path, content: bytes) -> list[Setting]:
    settings = []
    for entry in ask_git(Path("/"), "config", "--file", "-", "--list", "-z", given=content):
        key, _, value = entry.partition("\n")
        settings.append(Setting(file, key, value))
    return settings


def _names_a_program(setting: Setting) -> bool:
    if setting.key.startswith(("alias.", "submodule.")):
        return setting.value.startswith("!")
    return bool(RUNS_A_PROGRAM.fullmatch(setting.key)) and not HARMLESS_VALUE.fullmatch(setting.value)
