"""The engine: the loop, slash commands and approvals."""
