"""Starts the process that a command will become. One is started ahead, as a sandbox is slow to set up."""

import asyncio
import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.secrets import Secrets
from harness.stamps import stamp_of
from harness.workspace.exec.running import Running

KEEPER = [sys.executable, "-P", str(Path(__file__).with_name("supervisor.py"))]
STANDBY = [sys.executable, "-IS", str(Path(__file__).with_name("standby.py"))]


class Launch(NamedTuple):
    argv: list[str]
    mounted: list[Path]

    def state(self) -> object:
        """While this stays the same, a standby is as good as a new one. Replacing a path undoes its mount."""
        return self.argv, list(map(stamp_of, self.mounted))


class Starter:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._helper: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._standby: tuple[object, Running] | None = None
        self._running: set[Running] = set()

    def prepare(self) -> None:
        with suppress(OSError):
            self._door()

    def start(self, launch: Launch) -> Running:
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

    def stand_by(self, launch: Launch) -> None:
        with suppress(OSError):
            self._standby = launch.state(), self.take_standby(launch) or self.start(launch)

    def take_standby(self, launch: Launch) -> Running | None:
        if self._standby and self._standby[0] == launch.state() and not self._standby[1].ended.done():
            (_, standby), self._standby = self._standby, None
            return standby
        self._dismiss_standby()
        return None

    def _dismiss_standby(self) -> None:
        if self._standby:
            self._standby[1].hang_up()
            self._standby = None

    async def close(self) -> None:
        """Ends all that was started."""
        self._dismiss_standby()
        await asyncio.gather(*(running.stop() for running in list(self._running)))
        self._dismiss_helper()

    def _door(self) -> socket.socket:
        if self._helper is None or self._helper[0].poll() is not None:
            self._dismiss_helper()
            door, inside = socket.socketpair()
            quiet = subprocess.DEVNULL
            with inside:
                helper = subprocess.Popen(
                    KEEPER, stdin=inside.fileno(), stdout=quiet, stderr=quiet, cwd="/", start_new_session=True
                )
            self._helper = helper, door
        return self._helper[1]

    def _dismiss_helper(self) -> None:
        if self._helper:
            (helper, door), self._helper = self._helper, None
            door.close()
            helper.kill()
            helper.wait()
