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
# Added to the library's measure of how garbled a decoding looks.
DOUBT_PER_PLACE = 0.03  # in the list of candidates
MULTI_BYTE_DOUBT = 0.15
KEPT_OF_ASCII_RUN = 24  # bytes at each end
# A file is binary if its start has more than a few control characters, plus one in so many.
SAMPLE_CHARS = 4096
FEW_CONTROLS = 2
CHARS_PER_CONTROL = 20


def encoding_of(data: bytes) -> str:
    """A codec that decodes all of `data`, and leaves a byte order mark in the text."""
    from charset_normalizer import CharsetMatch, from_bytes

    def rank(match: CharsetMatch) -> tuple[bool, float, int]:
        place = min(map(candidates.index, match.could_be_from_charset))
        doubt = match.chaos + DOUBT_PER_PLACE * place
        if match.multi_byte_usage:
            if EAST_ASIAN_WORD.search(str(match)):
                doubt -= MULTI_BYTE_DOUBT
            else:  # a lone ideograph is more likely an accent and the letter after it
                doubt += MULTI_BYTE_DOUBT
        return candidates[place] in LEGACY, doubt, place

    candidates = UNICODE + LEGACY
    if wide := UNMARKED_UTF_16.match(data):
        candidates = [wide.lastgroup or "", "latin_1"]
    # The library judges by a few samples, which in source code would be plain ASCII.
    telling = ASCII_RUN.sub(_shortened, data)
    best = min(from_bytes(telling, cp_isolation=candidates, threshold=100, preemptive_behaviour=False), key=rank)
    name = candidates[rank(best)[2]]
    if name in ("utf_16", "utf_32"):  # these codecs would swallow the byte order mark
        name += "_le" if data.startswith(b"\xff") else "_be"
    return name


def _shortened(run: re.Match[bytes]) -> bytes:
    """Drops an even number of bytes, so that UTF-16 stays aligned."""
    return run[0][: KEPT_OF_ASCII_RUN + len(run[0]) % 2] + run[0][-KEPT_OF_ASCII_RUN:]


def decode(data: bytes) -> str:
    """The text, without a byte order mark. Line endings stay as they are."""
    return data.decode(encoding_of(data)).removeprefix(BOM)


def require_text(text: str, path: Path) -> str:
    start = text[:SAMPLE_CHARS]
    if "\0" in text or len(CONTROL.findall(start)) > FEW_CONTROLS + len(start) // CHARS_PER_CONTROL:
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
    if not text:
        return []
    return text.removesuffix("\n").split("\n")


def signature(path: Path) -> tuple[int, int, int, int] | None:
    """A stamp in the form that indexes store."""
    stamp = stamp_of(path)
    if stamp is None:
        return None
    return stamp.size, stamp.modified, stamp.changed, stamp.inode
