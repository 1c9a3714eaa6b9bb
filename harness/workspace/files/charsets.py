"""Decides the encoding in which new text is written, so that a guess never puts garbage into a file."""

import codecs
import re
from pathlib import Path

from harness.errors import HarnessError

UTF_8 = "utf-8"
NOT_ASCII = re.compile(r"[^\x00-\x7f]")


def codec_named(name: str) -> str:
    """Python's own name for it."""
    try:
        "".encode(name)  # fails for what is no text encoding, such as base64
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise HarnessError(f"There is no encoding {name!r}.") from None


def is_legacy(encoding: str) -> bool:
    """The Unicode encodings show in the bytes. Any other is inferred from what the text looks like."""
    return not encoding.startswith("utf")


def is_certain(data: bytes, detected: str) -> bool:
    if detected == UTF_8:
        return not first_stray_line(data)
    return not is_legacy(detected)


def is_damaged_utf_8(data: bytes) -> bool:
    """Text in another encoding forms few UTF-8 sequences by chance, and far more bytes that are none."""
    valid, stray = _utf_8_counts(data)
    return 0 < stray <= valid


def first_stray_line(data: bytes) -> int:
    """0 for valid UTF-8."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return data.count(b"\n", 0, error.start) + 1
    return 0


def for_edit(path: Path, data: bytes, detected: str, named: str) -> str:
    """The encoding in which to read and extend the file. A name settles a guess, but cannot overrule the bytes."""
    if not named:
        return detected
    if is_certain(data, detected):
        is_plain_ascii = detected == UTF_8 and data.isascii() and is_legacy(named)
        if is_plain_ascii:
            return named
        if is_legacy(named) or not detected.startswith(named.removesuffix("-sig")):
            raise HarnessError(f"{path} is saved as {detected}, not {named}. To convert it, use write.")
        return detected
    if is_damaged_utf_8(data):
        _require_utf_8(path, data, named)
        return UTF_8
    _, stray = _utf_8_counts(data)
    could_be_utf_8 = named == UTF_8 and stray <= 1
    if not (is_legacy(named) or could_be_utf_8):
        raise HarnessError(f"{path} is not saved as {named}; it looks like {detected}. To convert it, use write.")
    return named


def check_new_text(path: Path, data: bytes, detected: str, named: str, text: str) -> None:
    """Raises unless `text` is sure to read, in the file, as it was meant."""
    if text.isascii() or is_certain(data, detected):
        return
    if is_damaged_utf_8(data):
        _require_utf_8(path, data, named)
        _refuse_misread(path, data, detected, text)
    elif not named:
        raise HarnessError(
            f"Not written: the new text is not ASCII, and {path} is not valid UTF-8 (see line "
            f"{first_stray_line(data)}). Its encoding is only guessed, as {detected}. "
            "Repeat the call with `encoding` set to the right one."
        )


def _require_utf_8(path: Path, data: bytes, named: str) -> None:
    if named != UTF_8:
        raise HarnessError(
            f"Not written: {path} is UTF-8 with a stray byte at line {first_stray_line(data)}. "
            'Repeat the call with encoding="utf-8", or replace that byte first.'
        )


def _refuse_misread(path: Path, data: bytes, detected: str, text: str) -> None:
    """A read shows damaged UTF-8 in the guessed encoding, and what is copied from there would be saved so."""
    for character in sorted(set(NOT_ASCII.findall(data.decode(errors="ignore")))):
        misread = character.encode().decode(detected, "replace")
        if misread != character and misread in text:
            raise HarnessError(f"Not written: {misread!r} is a misreading. {path} has {character!r} there.")


def _utf_8_counts(data: bytes) -> tuple[int, int]:
    """The valid sequences of more than one byte, and the broken ones."""
    valid = data.decode(errors="ignore")
    stray = len(data.decode(errors="replace")) - len(valid)
    return len(valid) - len(valid.encode("ascii", "ignore")), stray
