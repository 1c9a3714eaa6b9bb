"""A small helper process that owns every command, so that none outlives harness, however harness ends.

It forks one keeper for each command. The keeper starts the standby that its socket names, and passes on to it whatever
follows. It answers with the exit status, and stays as long as anything that the command started. When the socket
closes, it kills them all.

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
MARK = "HARNESS_COMMAND"
STRAGGLER_SECONDS = 0.05  # what ends this soon after the shell, like the `tee` in `> >(tee log)`, is no job
POLITE_SECONDS = 0.5
KILL_SECONDS = 3.0


class Supervisor:
    def __init__(self, line: socket.socket, output: int) -> None:
        self.line = line
        self.status: int | None = None
        self.mark = os.urandom(8).hex()
        self.child_ended, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self.is_used = False
        argv = json.loads(line.makefile("rb").readline())
        source, self.input = socket.socketpair()
        try:
            # Not posix_spawn: some builds of Python cannot start a session with it.
            self.process = subprocess.Popen(
                argv,
                env=os.environ | {MARK: self.mark},
                stdin=source.fileno(),
                stdout=output,
                stderr=output,
                start_new_session=True,  # no terminal, so nothing can prompt on it
            )
            self.shell = self.process.pid
        except (OSError, ValueError) as error:
            self.tell(error=str(error))
            raise
        source.close()
        os.close(output)

    def keep(self) -> None:
        try:
            self.tell(group=self.shell)
            while self.status is None:
                self.wait(None)
                self.reap()
            deadline = time.monotonic() + STRAGGLER_SECONDS
            while (busy := self.busy()) and (left := deadline - time.monotonic()) > 0:
                self.wait(left)
            self.tell(status=self.status, busy=busy, began=self.began())
            while busy:
                self.wait(None if ADOPTS_ORPHANS else 2)
                busy = self.busy()
        except (EOFError, OSError):
            if self.is_used:
                self.kill_all()
            else:
                os.killpg(self.shell, signal.SIGKILL)
        self.line.close()  # which is awaited, and comes sooner than the end of this process

    def tell(self, **news: object) -> None:
        self.line.sendall(json.dumps(news).encode() + b"\n")

    def wait(self, seconds: float | None) -> None:
        ready, _, _ = select.select([self.line.fileno(), self.child_ended], [], [], seconds)
        if self.line.fileno() in ready:
            if not (data := self.line.recv(65_536)):
                raise EOFError
            self.is_used = True
            with contextlib.suppress(ConnectionError):  # its status says why
                self.input.sendall(data)
        if self.child_ended in ready:
            os.read(self.child_ended, 4096)

    def began(self) -> bool:
        """Whether the standby lived to become the command."""
        with contextlib.suppress(OSError):
            return bool(self.input.recv(1, socket.MSG_DONTWAIT))
        return False

    def reap(self) -> bool:
        """Collects the children that have ended, and says whether any is left."""
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.shell:
                    code = os.waitstatus_to_exitcode(ended[1])
                    self.status = code if code >= 0 else 128 - code
            return True
        return False

    def busy(self) -> bool:
        return self.reap() or (not ADOPTS_ORPHANS and bool(self.members()))

    def members(self) -> set[int]:
        import psutil

        found = {child.pid for child in psutil.Process().children(recursive=True)}
        if not ADOPTS_ORPHANS:
            for process in psutil.process_iter(["environ"]):
                with contextlib.suppress(OSError):
                    if (process.info["environ"] or {}).get(MARK) == self.mark or os.getsid(process.pid) == self.shell:
                        found.add(process.pid)
        return found

    def kill_all(self) -> None:
        """Asks first, so that git and the like can remove their lock files."""
        start = time.monotonic()
        self.send(signal.SIGTERM, signal.SIGCONT)
        while self.busy() and (waited := time.monotonic() - start) < KILL_SECONDS:
            if waited > POLITE_SECONDS:
                self.send(signal.SIGKILL)
            time.sleep(0.005)

    def send(self, *signals: int) -> None:
        for pid in self.members():
            for number in signals:
                with contextlib.suppress(OSError):
                    os.kill(pid, number)


def serve(door: socket.socket) -> None:
    """Each message brings two descriptors: the command's socket and the pipe for its output."""
    prctl = ctypes.CDLL(None).prctl if ADOPTS_ORPHANS else None
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)  # a `pkill python` must not set the commands free
    while descriptors := socket.recv_fds(door, 1, 2)[1]:
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        if os.fork() == 0:
            try:
                os.dup2(os.open(os.devnull, os.O_RDONLY), door.fileno())
                if prctl:
                    prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
                Supervisor(socket.socket(fileno=descriptors[0]), descriptors[1]).keep()
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


if __name__ == "__main__":
    serve(socket.socket(fileno=0))
