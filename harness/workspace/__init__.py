"""The user's machine: files, processes, the sandbox and checkpoints."""
