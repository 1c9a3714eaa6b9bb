"""Decides what runs unasked, what asks, and what is refused."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from harness.agent.protocol import Choice
from harness.agent.questions import Questions
from harness.config import config_folder, data_folder
from harness.config.settings import Permissions
from harness.context.memory import Memory
from harness.records.items import Entry
from harness.records.text import clip
from harness.tools.bench import Refused
from harness.workspace.files.edits import Change
from harness.workspace.files.paths import Place, forbidden_by, is_protected, locate
from harness.workspace.shell_policy import Verdict, judge

ONCE = Choice("once", "Allow once", "y")
REFUSE = Choice("refuse", "Refuse", "n", takes_text=True)
EDITS = "edits"


class Approvals:
    """Grants are lines such as "run npm test", "mcp tracker/search", "read /usr/include" and "edits"."""

    def __init__(self, root: Path, permissions: Permissions, memory: Memory, questions: Questions, yes: bool) -> None:
        self.permissions, self.mode = permissions, permissions.mode
        self._root, self._memory, self._questions, self._yes = root, memory, questions, yes
        self._saved = data_folder(root) / "allowed.txt"
        self._granted: set[str] = set()

    def forbidden(self) -> list[str]:
        entries = (entry for entry in self._memory.entries.values() if entry.enforced and entry.state == "active")
        return [*self.permissions.forbid, *(path for entry in entries for path in entry.paths)]

    def doubted(self) -> list[str]:
        """The paths of prohibitions that the user has not confirmed. A change there asks, if there is a person."""
        return [path for rule in self._unconfirmed_rules() for path in rule.paths]

    def _unconfirmed_rules(self) -> list[Entry]:
        if self._questions.unattended:
            return []
        rules = (entry for entry in self._memory.active_entries() if entry.paths and not entry.enforced)
        return [rule for rule in rules if f"despite {rule.id}" not in self._granted]

    def check_path(self, path: str) -> None:
        if glob := forbidden_by(self._root, path, self.forbidden()):
            raise Refused(
                f"The user has forbidden changes to {glob}, and only they can lift that.", f"{glob} is forbidden"
            )
        self._check_mode()

    async def read(self, place: Place) -> None:
        grant = f"read {place.path.parent}"
        is_skill = place.path.is_relative_to((config_folder() / "skills").resolve())
        is_pinned = any(tracked.span and tracked.span.path == place.name for tracked in self._memory.of_kind("pin"))
        if not (place.inside or is_skill or is_pinned or grant in self._grants()):
            await self._ask(f"Read {place.name}, outside the project?", "", "text", [grant], "this folder")

    async def write(self, place: Place, change: Change) -> None:
        verb = "Create" if change.before is None else "Edit"
        if is_protected(place) or any(
            map(place.path.is_relative_to, (config_folder(), data_folder(self._root).parent))
        ):
            await self._ask(f"{verb} {place.name}? It controls what may run.", change.diff, "diff", in_person=True)
        elif rule := self._rule_against(place):
            title = f"{verb} {place.name}? This may break a rule: {clip(rule.text, 100)}"
            await self._ask(
                title, change.diff, "diff", [f"despite {rule.id}"], "changes there", in_person=True, can_save=False
            )
        elif not place.inside:
            await self._ask(f"{verb} {place.name}, outside the project?", change.diff, "diff")
        elif self.mode == "ask" and EDITS not in self._grants():
            await self._ask(f"{verb} {place.name}?", change.diff, "diff", [EDITS], "all edits")
        self.check_path(place.name)  # a rule may have come while the question was open
        if locate(self._root, place.name) != place:
            raise Refused(f"{place.name} now leads somewhere else.")

    async def command(self, command: str) -> Verdict:
        granted = [grant.removeprefix("run ") for grant in self._grants() if grant.startswith("run ")]
        verdict = await asyncio.to_thread(judge, command, self._root, [*self.permissions.allow, *granted])
        if verdict.read_only:
            return verdict
        self._check_mode()
        if parts := verdict.destructive or (verdict.asks if self.mode != "auto" else []):
            rules = list(dict.fromkeys(part.rule or "" for part in parts))
            grants = [f"run {rule}" for rule in rules] if all(rules) and not verdict.destructive else []
            by_reason: dict[str, list[str]] = {}
            for part in parts[:4]:
                name = "it" if part.text == command.strip() else f"`{clip(part.text, 80)}`"
                by_reason.setdefault(part.reason, []).append(name)
            reasons = "; ".join(
                f"{'each of ' * (len(names) > 1)}{', '.join(names)} {why}" for why, names in by_reason.items()
            )
            await self._ask(
                f"Run this? {reasons[0].upper()}{reasons[1:]}.",
                command,
                "bash",
                grants,
                ", ".join(f"`{rule}`" for rule in rules),
            )
        return verdict

    async def foreign_tool(self, name: str, arguments: str) -> None:
        self._check_mode()
        if self.mode != "auto" and f"mcp {name}" not in self._grants():
            await self._ask(f"Call the MCP tool {name}?", arguments, "text", [f"mcp {name}"], name)

    async def leaves_sandbox(self, command: str, output: str) -> bool:
        body = "\n".join([command, "", *(f"# {line[:200]}" for line in output.strip().split("\n")[-6:])])
        title = "The sandbox seems to have stopped this. Run it again outside?"
        return not self._questions.unattended and await self._questions.confirm(title, body, "bash")

    async def keeps_forbidden(self, paths: list[str]) -> bool:
        choices = Choice("keep", "Keep the change", "k"), Choice("back", "Put it back, and save the other version", "b")
        title = "Forbidden paths changed while the command ran."
        return (
            not self._questions.unattended
            and (await self._questions.ask(title, "\n".join(paths), choices)).choice == "keep"
        )

    def _rule_against(self, place: Place) -> Entry | None:
        return next(
            (rule for rule in self._unconfirmed_rules() if forbidden_by(self._root, place.name, rule.paths)), None
        )

    def _check_mode(self) -> None:
        if self.mode == "plan":
            raise Refused("Plan mode is on: only reading is allowed. Describe what you would do.", "plan mode")

    def _grants(self) -> set[str]:
        saved = self._saved.read_text(encoding="utf-8").splitlines() if self._saved.exists() else []
        return self._granted.union(saved)

    async def _ask(
        self,
        title: str,
        body: str,
        syntax: Literal["text", "diff", "bash"],
        grants: Sequence[str] = (),
        scope: str = "",
        in_person: bool = False,
        can_save: bool = True,
    ) -> None:
        if self._yes and not in_person:
            return
        lasting = Choice("session", f"Allow {scope} this session", "s"), Choice("always", f"Always allow {scope}", "a")
        can_last = bool(grants) and all(grant.isprintable() for grant in grants)
        answer = await self._questions.ask(
            title, body, (ONCE, *(lasting[: 1 + can_save] if can_last else ()), REFUSE), syntax
        )
        if answer.choice == REFUSE.id:
            if self._questions.unattended:
                raise Refused(
                    f"Refused: it needs the user's approval, and nobody is there to give it. ({title})",
                    "needs approval",
                )
            said = "Their message follows." if answer.text else "Do not work around it; ask what they want."
            raise Refused(f"The user refused. {said}", user_said=answer.text)
        if answer.choice == "session":
            self._granted.update(grants)
        elif answer.choice == "always":
            with self._saved.open("a", encoding="utf-8") as saved:
                saved.writelines(f"{grant}\n" for grant in grants)
