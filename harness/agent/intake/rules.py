"""Keeps L0 in step with the rule files, the settings and the project."""

from collections.abc import Iterable
from pathlib import Path

from harness.agent.intake import skills
from harness.context import system
from harness.errors import HarnessError
from harness.records.events import Captured, Told
from harness.records.items import Kind
from harness.records.text import clip
from harness.session.runtime import Runtime
from harness.workspace import environment
from harness.workspace.files.paths import locate
from harness.workspace.files.reading import read_text
from harness.workspace.rules import nested_rules, standing_rules

FROM_A_FILE = "a rule file"
FROM_SETTINGS = "`content` in the settings"


class Rules:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._unreadable: set[str] = set()

    def set_up(self) -> None:
        """What is found once for each launch."""
        runtime = self._runtime
        self._set("prompt", "System prompt", system.PROMPT, "always sent")
        lines = [environment.describe(runtime.root)]
        if forbidden := runtime.settings.permissions.forbid:
            lines.append(f"Changes to {', '.join(forbidden)} are forbidden.")
        if offered := [skill for skill in skills.discover(runtime.root) if skill.for_model and not skill.problem]:
            lines.append("Skills, to read when one applies:")
            lines += [f"- {self._name(skill.path)}: {clip(skill.summary, 300)}" for skill in offered]
        self._set("environment", "Environment", "\n".join(lines), "detected at launch")
        self.refresh()

    def refresh(self) -> None:
        """Before each request, so that an edited rule holds from the next step."""
        runtime, root = self._runtime, self._runtime.root
        loaded = [tracked.item.title for tracked in runtime.memory.of_kind("rules")]
        wanted = {self._load(path, "") for path in standing_rules(root)}
        for number, content in enumerate(runtime.settings.context_mode.layers.system.content, 1):
            wanted.add(self._load(root / content, "") if self._is_file(content) else self._quote(number, content))
        for title in loaded:
            if title not in wanted and (path := root / title) in nested_rules(root, [path.parent]):
                self._load(path, self._name(path.parent))
            elif title not in wanted:
                self._set("rules", title, "", "it no longer exists")

    def touch(self, names: Iterable[str]) -> None:
        """Brings in the rules of the folders that hold these paths."""
        root = self._runtime.root
        for path in nested_rules(root, (root / name for name in names)):
            self._load(path, self._name(path.parent))

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self._runtime.root) if path.is_relative_to(self._runtime.root) else path)

    def _is_file(self, content: str) -> bool:
        try:
            return (place := locate(self._runtime.root, content)).inside and place.path.is_file()
        except HarnessError:
            return False

    def _quote(self, number: int, content: str) -> str:
        self._set("rules", title := f"Settings, content {number}", content, FROM_SETTINGS)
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
        memory = runtime.memory
        known = (
            tracked for items in (memory.items, memory.gone) for tracked in items.values() if tracked.item.layer == 0
        )
        tracked = next((tracked for tracked in known if tracked.item.title == title), None)
        if tracked is None or tracked.item.text != runtime.redact(text):
            id = tracked.item.id if tracked else memory.new_id("s")
            runtime.record(Captured(runtime.new_item(kind, title, text, reason, id)))
