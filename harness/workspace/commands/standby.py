"""Waits inside a sandbox that is already set up, and becomes the command that arrives on its input.

This file runs as a script. A shell could wait too, but would not hand on the environment unchanged.
"""

import marshal
import os
import signal
import sys

MARK = "HARNESS_COMMAND"  # by which the keeper knows a command's processes

if __name__ == "__main__":
    argv, environment, folder = marshal.load(sys.stdin.buffer)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and so would the command
        signal.signal(number, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        os.chdir(folder)
        os.execve(argv[0], argv, environment | {MARK: os.environ[MARK]})
    except OSError as error:
        sys.exit(f"The command could not start: {error}")
