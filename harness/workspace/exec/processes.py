"""Runs shell commands, and keeps track of what they leave running."""

import asyncio
import itertools
import marshal
import os
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.config.environment import users_environment
from harness.errors import HarnessError
from harness.secrets import Secrets
from harness.workspace.exec.running import Running
from harness.workspace.exec.starting import STANDBY, Launch, Starter

if TYPE_CHECKING:
    from harness.workspace.exec.sandbox import Sandbox

LONGEST_COMMAND = 128 * 1024 - 1  # bytes; Linux takes no longer argument
ENDED_JOBS = 20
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


class Processes:
    def __init__(self, root: Path, secrets: Secrets) -> None:
        self._root = root
        self._secrets = secrets
        self._shell = shutil.which("bash") or "/bin/sh"
        self._starter = Starter(secrets)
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
            running = (standby := self._starter.take_standby(launch)) or self._starter.start(launch)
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
        if standby and answer.get("began") is False:  # it was killed as it waited, as by a `pkill python`
            return await self.run(command, seconds=seconds, sandbox=sandbox, on_output=on_output)
        if "group" not in answer and not deadline.expired():
            raise HarnessError(f"The command could not start: {answer.get('error', 'its keeper process ended')}")
        job = self._adopt(command, running) if answer.get("busy") else None
        if answer.get("status") is not None:
            self._starter.stand_by(launch)  # any sooner would slow this command
        return Outcome(output, answer.get("status"), deadline.expired(), time.monotonic() - start, job)

    def prepare(self) -> None:
        """Does ahead what would hold up the first command."""
        self._starter.prepare()

    def jobs(self) -> list[Job]:
        return [Job(id, command, not job.ended.done()) for id, (command, job) in self._jobs.items()]

    def read(self, id: int) -> str:
        """The job's output so far: its start, its latest part and the error lines between."""
        return self._job(id).so_far()

    async def stop(self, id: int) -> None:
        await self._job(id).stop()

    async def close(self) -> None:
        await self._starter.close()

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

    def _adopt(self, command: str, running: Running) -> int:
        for job in [job for job in self.jobs() if not job.running][:-ENDED_JOBS]:
            del self._jobs[job.id]
        self._jobs[id := next(self._ids)] = self._secrets.mask(command), running
        return id

    def _job(self, id: int) -> Running:
        if id not in self._jobs:
            raise HarnessError(f"There is no job {id}.")
        return self._jobs[id][1]
