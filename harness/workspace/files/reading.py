"""Reads a user's files as text, whatever they are saved as, and never hangs on what is not a file."""

import os
import re
import stat
from pathlib import Path

from harness.errors import HarnessError
from harness.stamps import stamp_of

MAX_FILE_BYTES = 64 << 20
BOM = "\ufeff"
UNICODE = ["utf_8", "utf_16", "utf_32"]  # listing "ascii" would let the library skip candidates
LEGACY = ["cp1252", "cp932", "gb18030", "cp949", "cp950", "euc_jp", "cp1251", "cp1250", "latin_1"]  # likeliest first
UNMARKED_UTF_16 = re.compile(rb"(?P<utf_16_le>(?:[\t\n\r -~]\0){2})|(?P<utf_16_be>(?:\0[\t\n\r -~]){2})")
ASCII_RUN = re.compile(rb"[\t\n\r -~]{64,}")
EAST_ASIAN_WORD = re.compile("[\u3000-\u9fff\uac00-\ud7a3]{2}")
CONTROL = re.compile("[\x01-\x06\x0e-\x19\x1c-\x1f]")


def encoding_of(data: bytes) -> str:
    """A codec that decodes all of `data`, and leaves a byte order mark in the text."""
    from charset_normalizer import CharsetMatch, from_bytes

    def rank(match: CharsetMatch) -> tuple[bool, float, int]:
        place = min(map(candidates.index, match.could_be_from_charset))
        doubt = match.chaos + 0.03 * place
        if match.multi_byte_usage:  # a lone ideograph is more likely an accent and the letter after it
            doubt += -0.15 if EAST_ASIAN_WORD.search(str(match)) else 0.15
        return candidates[place] in LEGACY, doubt, place

    wide = UNMARKED_UTF_16.match(data)
    candidates = [wide.lastgroup or "", "latin_1"] if wide else UNICODE + LEGACY
    # The library judges by a few samples, which in source code would be plain ASCII.
    telling = ASCII_RUN.sub(lambda run: run[0][: 24 + len(run[0]) % 2] + run[0][-24:], data)
    best = min(from_bytes(telling, cp_isolation=candidates, threshold=100, preemptive_behaviour=False), key=rank)
    name = candidates[rank(best)[2]]
    return name + ("_le" if data.startswith(b"\xff") else "_be") if name in ("utf_16", "utf_32") else name


def decode(data: bytes) -> str:
    """The text, without a byte order mark. Line endings stay as they are."""
    return data.decode(encoding_of(data)).removeprefix(BOM)


def require_text(text: str, path: Path) -> str:
    start = text[:4096]
    if "\0" in text or len(CONTROL.findall(start)) > 2 + len(start) // 20:
        raise HarnessError(f"{path} is a binary file.")
    return text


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
    return text_of(read_bytes(path), path)


def text_of(data: bytes, path: Path) -> str:
    """A file's text, with "\\n" for "\\r\\n"."""
    return require_text(decode(data), path).replace("\r\n", "\n")


def lines_of(text: str) -> list[str]:
    """Lines without their endings, as editors number them: a form feed starts no new one."""
    return text.removesuffix("\n").split("\n") if text else []


def signature(path: Path) -> tuple[int, int, int, int] | None:
    """A stamp in the form that indexes store."""
    return (stamp.size, stamp.modified, stamp.changed, stamp.inode) if (stamp := stamp_of(path)) else None
