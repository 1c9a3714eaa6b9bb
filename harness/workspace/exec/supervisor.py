"""A small helper process that owns every command, so that none outlives harness, however harness ends.

It forks one supervisor for each command. The supervisor reads from its socket what to start, answers with the exit
status, and stays as long as anything that the command started. When the socket closes, it kills them all. Each message
is a line of JSON; running.py is the other end.

This file runs as a script and imports little, because forking a small process is quick.
"""

import contextlib
import ctypes
import json
import os
import select
import signal
import socket
import subprocess
import sys
import time

PR_SET_CHILD_SUBREAPER = 36
ADOPTS_ORPHANS = sys.platform == "linux"
MARK = "HARNESS_COMMAND"  # where orphans cannot be adopted, this variable identifies a command's processes
KILLED_STATUS = 128  # a shell reports death by a signal as this plus the signal's number
STRAGGLER_SECONDS = 0.05  # what ends this soon after the shell, like the `tee` in `> >(tee log)`, is no job
ORPHAN_POLL_SECONDS = 2
POLITE_SECONDS = 0.5
KILL_SECONDS = 3.0
KILL_POLL_SECONDS = 0.005


class Supervisor:
    """Starts one command, and watches it and all its descendants."""

    def __init__(self, connection: socket.socket, output: int) -> None:
        self.connection = connection
        self.status: int | None = None
        self.mark = os.urandom(8).hex()
        self.child_ended = _pipe_woken_by_children()
        request = json.loads(connection.makefile("rb").readline())
        try:
            # Not posix_spawn: some builds of Python cannot start a session with it.
            self.shell = subprocess.Popen(
                request["argv"],
                env=request["environment"] | {MARK: self.mark},
                cwd=request["folder"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,  # no terminal, so nothing can prompt on it
            )
        except (OSError, ValueError) as error:
            self.report(error=str(error))
            raise
        os.close(output)

    def run(self) -> None:
        try:
            self.report(group=self.shell.pid)
            self.wait_for_shell()
            busy = self.outlasts_stragglers()
            self.report(status=self.status, busy=busy)
            while busy:
                self.wait(None if ADOPTS_ORPHANS else ORPHAN_POLL_SECONDS)
                busy = self.is_busy()
        except (EOFError, OSError):
            self.kill_all()
        self.connection.close()  # harness waits for this, and it comes sooner than the end of this process

    def report(self, **fields: object) -> None:
        self.connection.sendall(json.dumps(fields).encode() + b"\n")

    def wait_for_shell(self) -> None:
        while self.status is None:
            self.wait(None)
            self.reap()

    def outlasts_stragglers(self) -> bool:
        """Whether anything still runs a moment after the shell has ended."""
        deadline = time.monotonic() + STRAGGLER_SECONDS
        while self.is_busy():
            seconds_left = deadline - time.monotonic()
            if seconds_left <= 0:
                return True
            self.wait(seconds_left)
        return False

    def wait(self, seconds: float | None) -> None:
        """Returns when a child ends or the time is up. Raises EOFError when harness hangs up."""
        ready, _, _ = select.select([self.connection.fileno(), self.child_ended], [], [], seconds)
        if self.connection.fileno() in ready:  # nothing follows the request, so this is the end of the stream
            raise EOFError
        if self.child_ended in ready:
            os.read(self.child_ended, 4096)

    def reap(self) -> bool:
        """Collects the children that have ended, and says whether any is left."""
        while True:
            try:
                pid, wait_status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if pid == 0:
                return True
            if pid == self.shell.pid:
                self.status = _as_shell_status(wait_status)

    def is_busy(self) -> bool:
        return self.reap() or (not ADOPTS_ORPHANS and bool(self.members()))

    def members(self) -> set[int]:
        import psutil

        found = {child.pid for child in psutil.Process().children(recursive=True)}
        if not ADOPTS_ORPHANS:
            for process in psutil.process_iter(["environ"]):
                environment = process.info["environ"] or {}
                with contextlib.suppress(OSError):
                    if environment.get(MARK) == self.mark or os.getsid(process.pid) == self.shell.pid:
                        found.add(process.pid)
        return found

    def kill_all(self) -> None:
        """Sends SIGTERM first, so that git and the like can remove their lock files."""
        start = time.monotonic()
        self.send(signal.SIGTERM, signal.SIGCONT)
        while self.is_busy():
            waited = time.monotonic() - start
            if waited >= KILL_SECONDS:
                return
            if waited > POLITE_SECONDS:
                self.send(signal.SIGKILL)
            time.sleep(KILL_POLL_SECONDS)

    def send(self, *signals: int) -> None:
        for pid in self.members():
            for number in signals:
                with contextlib.suppress(OSError):
                    os.kill(pid, number)


def _pipe_woken_by_children() -> int:
    """A descriptor that becomes readable when a child ends."""
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)
    signal.set_wakeup_fd(write_end, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    return read_end


def _as_shell_status(wait_status: int) -> int:
    if os.WIFSIGNALED(wait_status):
        return KILLED_STATUS + os.WTERMSIG(wait_status)
    return os.WEXITSTATUS(wait_status)


def serve(requests: socket.socket) -> None:
    """Each message brings two descriptors: the command's socket and the pipe for its output."""
    prctl = ctypes.CDLL(None).prctl if ADOPTS_ORPHANS else None
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)  # a `pkill python` must not leave the commands unsupervised
    while True:
        _, descriptors, _, _ = socket.recv_fds(requests, bufsize=1, maxfds=2)
        if not descriptors:
            return
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        if os.fork() == 0:
            try:
                os.dup2(os.open(os.devnull, os.O_RDONLY), requests.fileno())
                if prctl:
                    prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
                connection, output = descriptors
                Supervisor(socket.socket(fileno=connection), output).run()
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


if __name__ == "__main__":
    serve(socket.socket(fileno=0))
