"""Reads a user's files as text, whatever they are saved as, and never hangs on what is not a file."""

import os
import stat
from pathlib import Path

from harness.errors import HarnessError

MAX_FILE_BYTES = 64 << 20
# In order of preference, for bytes that several of them explain equally well.
ENCODINGS = [
    "ascii",
    "utf_8",
    "utf_16",
    "utf_32",
    "utf_16_le",
    "utf_16_be",
    "cp1252",
    "cp932",
    "gb18030",
    "cp1251",
    "latin_1",
]


def encoding_of(data: bytes) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    return min(matches, key=lambda m: (m.encoding != "utf_8", m.chaos, ENCODINGS.index(m.encoding))).encoding


def decode(data: bytes) -> str:
    """The text, without a byte order mark. Line endings stay as they are."""
    return data.decode(encoding_of(data)).removeprefix("\ufeff")


def read_bytes(path: Path) -> bytes:
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise HarnessError(f"{path} is a folder, not a file.")
        if not stat.S_ISREG(status.st_mode):
            raise HarnessError(f"{path} is a pipe, socket or device, not a regular file.")
        if status.st_size > MAX_FILE_BYTES:
            raise HarnessError(
                f"{path} is too large: {status.st_size >> 20} MB, and the limit is {MAX_FILE_BYTES >> 20} MB."
            )
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            return file.read()
    except FileNotFoundError:
        raise HarnessError(f"{path} does not exist.") from None
    except OSError as error:
        raise HarnessError(f"Cannot read {path}: {error.strerror}.") from None


def read_text(path: Path) -> str:
    """The file's text, with "\\n" for "\\r\\n"."""
    text = decode(read_bytes(path))
    if "\0" in text:
        raise HarnessError(f"{path} is a binary file.")
    return text.replace("\r\n", "\n")


def lines_of(text: str) -> list[str]:
    """Lines without their endings, as editors number them: a form feed starts no new one."""
    return text.removesuffix("\n").split("\n") if text else []


def signature(path: Path) -> tuple[int, int, int, int] | None:
    """Differs after any write, even one that puts the size and modification time back."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
