"""Starts commands through the helper process in supervisor.py."""

import asyncio
import os
import socket
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from harness.secrets import Secrets
from harness.workspace.exec.running import RunningProcess, StartRequest

HELPER_ARGV = [sys.executable, "-P", str(Path(__file__).with_name("supervisor.py"))]


class _Helper(NamedTuple):
    process: subprocess.Popen[bytes]
    connection: socket.socket


class Starter:
    """Owns the helper process, and starts a new one if it has died."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._helper: _Helper | None = None
        self._running: set[RunningProcess] = set()

    def start(self, request: StartRequest) -> RunningProcess:
        helper = self._live_helper()
        our_socket, supervisor_socket = socket.socketpair()
        read_end, write_end = os.pipe()
        try:
            socket.send_fds(helper.connection, [b"."], [supervisor_socket.fileno(), write_end])
        except OSError:
            our_socket.close()
            os.close(read_end)
            raise
        finally:
            supervisor_socket.close()
            os.close(write_end)
        running = RunningProcess(our_socket, read_end, request, self._secrets)
        self._running.add(running)
        running.ended.add_done_callback(lambda _: self._running.discard(running))
        return running

    async def close(self) -> None:
        """Ends all that was started."""
        await asyncio.gather(*(running.stop() for running in list(self._running)))
        self._end_helper()

    def _live_helper(self) -> _Helper:
        if self._helper is None or self._helper.process.poll() is not None:
            self._end_helper()
            self._helper = _start_helper()
        return self._helper

    def _end_helper(self) -> None:
        if self._helper:
            self._helper.connection.close()
            self._helper.process.kill()
            self._helper.process.wait()
            self._helper = None


def _start_helper() -> _Helper:
    our_socket, helper_socket = socket.socketpair()
    with helper_socket:
        process = subprocess.Popen(
            HELPER_ARGV,
            stdin=helper_socket.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )
    return _Helper(process, our_socket)
