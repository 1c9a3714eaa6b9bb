"""Waits inside a sandbox that is already set up, and becomes the command that arrives on its input.

This file runs as a script. A shell could wait too, but would not hand on the environment unchanged. It uses built-in
modules alone, because importing `os` and `signal` would nearly double its start.
"""

import _signal  # type: ignore[import-not-found]
import marshal
import posix
import sys

MARK = b"HARNESS_COMMAND"  # by which the keeper knows a command's processes

if __name__ == "__main__":
    argv, environment, folder = marshal.load(sys.stdin.buffer)
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores them, and so would the command
        _signal.signal(number, _signal.SIG_DFL)
    posix.write(0, b".")  # tells the keeper that the command has begun
    posix.dup2(posix.open("/dev/null", posix.O_RDONLY), 0)
    try:
        posix.chdir(folder)
        posix.execve(argv[0], argv, environment | {MARK.decode(): posix.environ[MARK]})
    except OSError as error:
        sys.exit(f"The command could not start: {error}")
