"""Private copies of what the agent changes, for undo, redo and diffs."""

from harness.workspace.checkpoints.history import Checkpoints, Plan

__all__ = ["Checkpoints", "Plan"]
