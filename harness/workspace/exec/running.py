"""Our end of one command: the socket to its keeper, and the pipe with its output."""

import asyncio
import contextlib
import json
import os
import signal
import socket
from collections.abc import Callable
from typing import Any

from harness.secrets import Secrets
from harness.workspace.exec.capture import Capture, Cleaner

LIVE_SECONDS = 0.1
LIVE_CHARS = 8000
JOB_CHARS = 64_000
STOP_SECONDS = 5
READ_BYTES = 65_536
READS_IN_A_PIPE = 16  # a pipe holds at most 1 MB


class Running:
    """It starts as `argv`, which waits for the request."""

    def __init__(self, line: socket.socket, output: int, argv: list[str], secrets: Secrets) -> None:
        self._loop = asyncio.get_running_loop()
        self._line, self._output = line, output
        self._cleaner = Cleaner(secrets)
        self._capture = Capture()
        self._live: _Live | None = None
        self._is_up = asyncio.Event()
        self._answer: asyncio.Future[dict[str, Any]] = self._loop.create_future()
        line.setblocking(False)
        os.set_blocking(output, False)
        self._loop.add_reader(output, self._read)
        self.ended = self._loop.create_task(self._listen(argv))

    async def ask(self, request: bytes, on_output: Callable[[str], None]) -> dict[str, Any]:
        """The keeper's word on how the shell ended; empty if it was stopped first."""
        self._live = _Live(on_output)
        await self._is_up.wait()
        with contextlib.suppress(OSError):
            await self._loop.sock_sendall(self._line, request)
        return await asyncio.shield(self._answer)

    def hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)

    async def stop(self) -> None:
        self.hang_up()
        await asyncio.wait([self.ended], timeout=STOP_SECONDS)

    def hand_over(self) -> str:
        """All output until now. From here on none is streamed, and less is kept."""
        output = self.so_far()
        if self._live:
            self._live.show()
        self._live = None
        if not self.ended.done():
            self._capture, whole = Capture(JOB_CHARS), self._capture
            self._capture.add(whole.text())
        return output

    def so_far(self) -> str:
        if not self.ended.done():
            self._drain()
        return self._capture.text() + self._cleaner.unfinished()

    async def _listen(self, argv: list[str]) -> None:
        heard, news = b"", dict[str, Any]()
        try:
            with contextlib.suppress(ConnectionError):
                await self._loop.sock_sendall(self._line, json.dumps(argv).encode() + b"\n")
                while data := await self._loop.sock_recv(self._line, 4096):
                    self._is_up.set()
                    *lines, heard = (heard + data).split(b"\n")
                    for line in lines:
                        news |= json.loads(line)
                    if "status" in news and not self._answer.done():
                        self._answer.set_result(news)
            if "group" in news and "status" not in news:  # in case the keeper itself was killed
                with contextlib.suppress(OSError):
                    os.killpg(news["group"], signal.SIGKILL)
            self._drain()
            self._keep(self._cleaner.flush())
        finally:
            self._loop.remove_reader(self._output)
            os.close(self._output)
            self._line.close()
            self._is_up.set()
            if not self._answer.done():
                self._answer.set_result(news)

    def _drain(self) -> None:
        for _ in range(READS_IN_A_PIPE):
            if self._read() < READ_BYTES:
                break

    def _read(self) -> int:
        try:
            data = os.read(self._output, READ_BYTES)
        except BlockingIOError:
            return 0
        if data:
            self._keep(self._cleaner.feed(data))
        else:
            self._loop.remove_reader(self._output)
        return len(data)

    def _keep(self, text: str) -> None:
        if text:
            self._capture.add(text)
            if self._live:
                self._live.add(text)


class _Live:
    """Passes on the latest text, a bounded amount at a bounded rate."""

    def __init__(self, on_output: Callable[[str], None]) -> None:
        self._on_output = on_output
        self._waiting = ""
        self._timer: asyncio.TimerHandle | None = None

    def add(self, text: str) -> None:
        self._waiting += text
        if len(self._waiting) > LIVE_CHARS:
            self._waiting = "…" + self._waiting[1 - LIVE_CHARS :]
        self._timer = self._timer or asyncio.get_running_loop().call_later(LIVE_SECONDS, self.show)

    def show(self) -> None:
        if self._timer:
            self._timer.cancel()
            text, self._waiting, self._timer = self._waiting, "", None
            self._on_output(text)
