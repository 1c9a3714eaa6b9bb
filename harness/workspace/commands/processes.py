"""Runs shell commands, and keeps track of what they leave running."""

import asyncio
import itertools
import marshal
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from harness.config.environment import users_environment
from harness.disk.stamps import stamp_of
from harness.errors import HarnessError
from harness.secrets import Secrets
from harness.workspace.commands.running import Running

if TYPE_CHECKING:
    from harness.workspace.commands.sandbox import Sandbox

LONGEST_COMMAND = 128 * 1024 - 1  # bytes; Linux takes no longer argument
ENDED_JOBS = 20
STANDBY = [sys.executable, "-IS", str(Path(__file__).with_name("standby.py"))]
UNATTENDED = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER", "GH_PAGER", "SYSTEMD_PAGER"), "cat"),
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_SEQUENCE_EDITOR"), "false"),
    "GIT_EDITOR": "true",  # accepts the message that git proposes; with none, git gives up
    "GIT_ASKPASS": "",
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "PIP_NO_INPUT": "1",
    "DEBIAN_FRONTEND": "noninteractive",
    "PYTHONUNBUFFERED": "1",
    "TERM": "dumb",
}


@dataclass(frozen=True)
class Outcome:
    output: str
    status: int | None  # None if the command was stopped before its shell ended
    timed_out: bool
    seconds: float
    job: int | None  # set if the command left something running


@dataclass(frozen=True)
class Job:
    id: int
    command: str
    running: bool


class Launch(NamedTuple):
    argv: list[str]
    mounted: list[Path]

    def state(self) -> object:
        """While this stays the same, a standby is as good as a new one. Replacing a path undoes its mount."""
        return self.argv, list(map(stamp_of, self.mounted))


class Processes:
    """The next command's process is started ahead, as a sandbox takes longer to set up than many commands run."""

    def __init__(self, root: Path, secrets: Secrets) -> None:
        self._root = root
        self._secrets = secrets
        self._helper: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._shell = shutil.which("bash") or "/bin/sh"
        self._standby: tuple[object, Running] | None = None
        self._running: set[Running] = set()
        self._jobs: dict[int, tuple[str, Running]] = {}
        self._ids = itertools.count(1)

    async def run(
        self, command: str, *, seconds: float, sandbox: "Sandbox | None", on_output: Callable[[str], None]
    ) -> Outcome:
        """Returns when the shell ends. A deadline or a cancellation kills all that the command started."""
        start = time.monotonic()
        request = self._request(command, sandbox)
        launch = Launch(*await sandbox.wrap(STANDBY)) if sandbox else Launch(STANDBY, [])
        try:
            running = self._take_standby(launch) or self._start(launch)
        except OSError as error:
            raise HarnessError(f"The command could not start: {error}") from error
        answer: dict[str, Any] = {}
        try:
            async with asyncio.timeout(seconds) as deadline:
                answer = await running.ask(request, on_output)
        except TimeoutError:
            pass
        finally:
            if not answer.get("busy"):
                await running.stop()
            output = running.hand_over()
        if "group" not in answer and not deadline.expired():
            raise HarnessError(f"The command could not start: {answer.get('error', 'its keeper process ended')}")
        job = self._adopt(command, running) if answer.get("busy") else None
        if answer.get("status") is not None and not self._standby:
            with suppress(OSError):
                self._standby = launch.state(), self._start(launch)
        return Outcome(output, answer.get("status"), deadline.expired(), time.monotonic() - start, job)

    def prepare(self) -> None:
        """Does ahead what would hold up the first command."""
        with suppress(OSError):
            self._door()

    def jobs(self) -> list[Job]:
        return [Job(id, command, not job.ended.done()) for id, (command, job) in self._jobs.items()]

    def read(self, id: int) -> str:
        """The job's output so far: its start, its latest part and the error lines between."""
        return self._job(id).so_far()

    async def stop(self, id: int) -> None:
        await self._job(id).stop()

    async def close(self) -> None:
        self._standby = None
        await asyncio.gather(*(running.stop() for running in list(self._running)))
        self._dismiss_helper()

    def _request(self, command: str, sandbox: "Sandbox | None") -> bytes:
        if "\0" in command:
            raise HarnessError("A command cannot hold a NUL character.")
        if len(command.encode(errors="replace")) > LONGEST_COMMAND:
            raise HarnessError("The command is longer than 128 KB. Write it to a script and run that.")
        try:
            argv = [self._shell, "-c", "--", os.fsencode(command)]
        except UnicodeEncodeError as error:
            raise HarnessError(f"The command could not start: {error}") from error
        environment = (sandbox.DEFAULTS if sandbox else {}) | users_environment() | UNATTENDED
        return marshal.dumps((argv, environment | {"PWD": str(self._root)}, str(self._root)))

    def _take_standby(self, launch: Launch) -> Running | None:
        if not self._standby:
            return None
        (state, standby), self._standby = self._standby, None
        if state == launch.state() and not standby.ended.done():
            return standby
        standby.hang_up()
        return None

    def _start(self, launch: Launch) -> Running:
        door = self._door()
        line, far_end = socket.socketpair()
        output, sink = os.pipe()
        try:
            socket.send_fds(door, [b"."], [far_end.fileno(), sink])
        except OSError:
            line.close()
            os.close(output)
            raise
        finally:
            far_end.close()
            os.close(sink)
        self._running.add(running := Running(line, output, launch.argv, self._secrets))
        running.ended.add_done_callback(lambda _: self._running.discard(running))
        return running

    def _door(self) -> socket.socket:
        if self._helper is None or self._helper[0].poll() is not None:
            self._dismiss_helper()
            door, inside = socket.socketpair()
            script = [sys.executable, "-P", str(Path(__file__).with_name("keeper.py"))]
            quiet = subprocess.DEVNULL
            with inside:
                helper = subprocess.Popen(
                    script, stdin=inside.fileno(), stdout=quiet, stderr=quiet, cwd="/", start_new_session=True
                )
            self._helper = helper, door
        return self._helper[1]

    def _dismiss_helper(self) -> None:
        if self._helper:
            (helper, door), self._helper = self._helper, None
            door.close()
            helper.kill()
            helper.wait()

    def _adopt(self, command: str, running: Running) -> int:
        for job in [job for job in self.jobs() if not job.running][:-ENDED_JOBS]:
            del self._jobs[job.id]
        self._jobs[id := next(self._ids)] = self._secrets.mask(command), running
        return id

    def _job(self, id: int) -> Running:
        if id not in self._jobs:
            raise HarnessError(f"There is no job {id}.")
        return self._jobs[id][1]
