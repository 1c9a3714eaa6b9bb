"""Keeps L0 in step with the rule files, the settings and the project."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from harness.agent.intake import skills
from harness.context import system
from harness.errors import HarnessError
from harness.records.events import Captured, Told
from harness.records.items import Item, Kind
from harness.records.text import clip
from harness.session.runtime import Runtime
from harness.workspace import environment
from harness.workspace.files.paths import locate
from harness.workspace.files.reading import read_text
from harness.workspace.rules import nested_rules, standing_rules

FROM_A_FILE = "a rule file"
FROM_SETTINGS = "`content` in the settings"
SKILL_SUMMARY_LENGTH = 300


class Rules:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._unreadable: set[str] = set()

    def set_up(self) -> None:
        """What is found once for each launch."""
        runtime = self._runtime
        self._set("prompt", "System prompt", system.PROMPT, "always sent")
        lines = [environment.describe(runtime.root)]
        forbidden = runtime.settings.permissions.forbid
        if forbidden:
            lines.append(f"Changes to {', '.join(forbidden)} are forbidden.")
        offered = [skill for skill in skills.discover(runtime.root) if skill.for_model and not skill.problem]
        if offered:
            lines.append("Skills, to read when one applies:")
            lines += [f"- {self._name(skill.path)}: {clip(skill.summary, SKILL_SUMMARY_LENGTH)}" for skill in offered]
        self._set("environment", "Environment", "\n".join(lines), "detected at launch")
        self.refresh()

    def refresh(self) -> None:
        """Before each request, so that an edited rule holds from the next step."""
        runtime, root = self._runtime, self._runtime.root
        loaded = [tracked.item.title for tracked in runtime.memory.of_kind("rules")]
        wanted = {self._load(path, "") for path in standing_rules(root)}
        for number, content in enumerate(runtime.settings.context_mode.layers.system.content, 1):
            if self._is_file(content):
                wanted.add(self._load(root / content, ""))
            else:
                wanted.add(self._quote(number, content))
        for title in loaded:
            if title in wanted:
                continue
            path = root / title
            if path in nested_rules(root, [path.parent]):
                self._load(path, self._name(path.parent))
            else:
                self._set("rules", title, "", "it no longer exists")

    def touch(self, names: Iterable[str]) -> None:
        """Brings in the rules of the folders that hold these paths."""
        root = self._runtime.root
        for path in nested_rules(root, (root / name for name in names)):
            self._load(path, self._name(path.parent))

    def _name(self, path: Path) -> str:
        if path.is_relative_to(self._runtime.root):
            return str(path.relative_to(self._runtime.root))
        return str(path)

    def _is_file(self, content: str) -> bool:
        try:
            place = locate(self._runtime.root, content)
        except HarnessError:
            return False
        return place.inside and place.path.is_file()

    def _quote(self, number: int, content: str) -> str:
        title = f"Settings, content {number}"
        self._set("rules", title, content, FROM_SETTINGS)
        return title

    def _load(self, path: Path, folder: str) -> str:
        name = self._name(path)
        try:
            self._set("rules", name, system.rules_text(name, read_text(path), folder), FROM_A_FILE)
        except HarnessError as error:
            if name not in self._unreadable:
                self._runtime.record(Told(f"Its rules are not in effect: {error}", "warning"))
            self._unreadable.add(name)
        return name

    def _set(self, kind: Kind, title: str, text: str, reason: str) -> None:
        runtime = self._runtime
        known = self._system_item(title)
        if known is None:
            id = runtime.memory.new_id("s")
        elif known.text != runtime.redact(text):
            id = known.id
        else:
            return
        runtime.record(Captured(runtime.new_item(kind, title, text, reason, id)))

    def _system_item(self, title: str) -> Item | None:
        memory = self._runtime.memory
        for tracked in chain(memory.items.values(), memory.gone.values()):
            if tracked.item.layer == 0 and tracked.item.title == title:
                return tracked.item
        return None
