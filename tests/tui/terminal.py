"""`harness` in a real pseudo-terminal, with an emulator that shows what a user would see."""

import contextlib
import os
import sys
import time
from pathlib import Path

import pexpect
import pyte

HARNESS = str(Path(sys.executable).with_name("harness"))


class Terminal:
    def __init__(self, *arguments, cwd=None, size=(120, 40), **environment):
        environment = os.environ | {"TERM": "xterm-256color", "LANG": "C.UTF-8"} | environment
        environment = {name: value for name, value in environment.items() if name not in ("COLUMNS", "LINES")}
        self.process = pexpect.spawn(HARNESS, list(arguments), cwd=cwd, env=environment, dimensions=size[::-1])
        self.process.delaybeforesend = self.process.delayafterread = None
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        self.output = bytearray()
        self._emulated = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.close(force=True)

    @property
    def text(self):
        self._stream.feed(bytes(self.output[self._emulated :]))
        self._emulated = len(self.output)
        return "\n".join("".join(row[x].data for x in range(self.screen.columns)) for row in self._rows())

    def _rows(self):
        return (self.screen.buffer[y] for y in range(self.screen.lines))

    def type(self, text):
        self.process.send(text.encode())

    def read(self, seconds):
        with contextlib.suppress(pexpect.TIMEOUT):
            self.output += self.process.read_nonblocking(1 << 16, seconds)

    def rest(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.read(left)

    def sees(self, *texts, patience=60):
        end = time.monotonic() + patience
        while not all(text in self.text for text in texts):
            assert time.monotonic() < end, f"no {texts} in\n{self.text}"
            self.read(0.1)

    def receives(self, text, patience=90):
        """Waits for new output that holds `text`, without the emulator's cost."""
        start, end = len(self.output), time.monotonic() + patience
        while self.output.find(text.encode(), start) < 0:
            assert time.monotonic() < end, f"no {text!r} in\n{self.text}"
            start = max(start, len(self.output) - 200)
            self.read(0.1)

    def exit_status(self):
        with contextlib.suppress(pexpect.EOF):
            self.rest(60)
        self.process.close()
        return self.process.exitstatus
