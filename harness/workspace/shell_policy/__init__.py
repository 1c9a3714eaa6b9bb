"""Judges a shell command, part by part, before it runs. Nothing here runs the command."""

from harness.workspace.shell_policy.verdict import CommandPart, Verdict
from harness.workspace.shell_policy.walk import judge

__all__ = ["CommandPart", "Verdict", "judge"]
