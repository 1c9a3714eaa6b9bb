"""Puts back what a command must not change: forbidden paths, our settings, and git settings that run programs."""

import asyncio

from harness.records.text import listed
from harness.session.runtime import Runtime
from harness.tools.command_changes import LISTED_PATHS
from harness.workspace.checkpoints.guard import Guard
from harness.workspace.exec.git_moves import GitMoves
from harness.workspace.exec.git_settings import GitSettings
from harness.workspace.exec.sandbox import Sandbox
from harness.workspace.shell_policy.verdict import GitPlan

OUR_SETTINGS = "./.harness/"  # the sandbox can protect it only if it exists


class Watch:
    """Watches one command."""

    def __init__(self, runtime: Runtime, git: GitPlan) -> None:
        self._runtime = runtime
        self._git = git
        approvals = runtime.approvals
        self._guard = Guard(runtime.root, [*approvals.forbidden(), *approvals.doubted(), OUR_SETTINGS])
        self._settings = GitSettings(runtime.root)
        self._moves = GitMoves(runtime.root)

    def before(self) -> None:
        self._guard.before()
        self._settings.before()

    def finish_switch(self, box: Sandbox) -> list[str]:
        """A script can switch branches without the command line showing it. Returns notes for the model."""
        skipped = [path for path in sorted(self._moves.switched()) if not box.allowed(self._runtime.root / path)]
        if not skipped:
            return []
        self._moves.finish_switch(skipped)
        return [f"the switch was then completed for {listed(skipped, LISTED_PATHS)}"]

    async def after(self) -> list[str]:
        """Returns notes for the model."""
        return [*await self._check_git_settings(), *await self._accept_moves(), *await self._check_paths()]

    async def _accept_moves(self) -> list[str]:
        """A file that stayed behind in a switch would be reverted by the next commit."""
        paths = await asyncio.to_thread(self._guard.changed)
        if not paths:
            return []
        brought = set(paths)
        if not (self._git.moves_tree and self._git.is_alone):
            brought &= await asyncio.to_thread(self._moves.brought)
        if not brought:
            return []
        self._guard.excuse(brought)
        what = f"brought other versions of protected paths: {listed(sorted(brought), LISTED_PATHS)}"
        self._runtime.tell_user(f"Git {what}.")
        return [f"git {what}"]

    async def _check_paths(self) -> list[str]:
        paths = await asyncio.to_thread(self._guard.changed)
        if not paths or await self._may_keep(paths):
            return []
        kept = await asyncio.to_thread(self._guard.put_back)
        what = f"changed forbidden paths, which were put back: {listed(paths, LISTED_PATHS)}"
        too_large = await asyncio.to_thread(self._guard.changed)
        if too_large:
            what += f" (except {listed(too_large, LISTED_PATHS)}, too large to have a copy)"
        self._runtime.tell_user(f"The command {what}. The other versions are in {kept}.", "warning")
        return [f"the command {what}"]

    async def _check_git_settings(self) -> list[str]:
        added = await asyncio.to_thread(self._settings.added)
        names = [f"{each.key} = {each.value}" for each in added]
        may_keep = False
        try:
            may_keep = not added or await self._may_keep([f"git config {name}" for name in names])
        finally:
            if not may_keep:
                self._settings.put_back(added)
        if may_keep:
            return []
        what = f"changed git settings that run programs, which were put back: {listed(names, LISTED_PATHS)}"
        self._runtime.tell_user(f"The command {what}.", "warning")
        return [f"the command {what}"]

    async def _may_keep(self, names: list[str]) -> bool:
        task = asyncio.current_task()
        is_interrupted = task and task.cancelling()
        return not is_interrupted and await self._runtime.approvals.may_keep_forbidden(names)
