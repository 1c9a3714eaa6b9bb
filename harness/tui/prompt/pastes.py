"""What a paste becomes in the draft: its text, a short mark that stands for a long one, or an `@` image."""

import os
import re
import shlex
from urllib.parse import unquote

from harness.records.text import printable

FOLD_LINES = 10
FOLD_CHARACTERS = 1500
MARK = re.compile(r"\[paste #\d+, [\d,]+ \w+\]")


class Pastes:
    def __init__(self) -> None:
        self._texts: dict[str, str] = {}

    def take(self, pasted: str) -> str:
        text = pasted.replace("\r\n", "\n").replace("\r", "\n")
        return _images(text) or self.fold(text, FOLD_LINES, FOLD_CHARACTERS)

    def fold(self, text: str, lines: int, characters: int) -> str:
        count = text.rstrip("\n").count("\n") + 1
        if count <= lines and len(text) <= characters:
            return printable(text)
        size = f"{count:,} lines" if count > 1 else f"{len(text):,} characters"
        mark = next((mark for mark, held in self._texts.items() if held == text), None)
        self._texts[mark := mark or f"[paste #{len(self._texts) + 1}, {size}]"] = text
        return mark

    def unfold(self, draft: str) -> str:
        return MARK.sub(lambda mark: self._texts.get(mark[0], mark[0]), draft)

    def mark_at_end(self, text: str) -> str:
        return next((mark for mark in self._texts if text.endswith(mark)), "")


def _images(text: str) -> str:
    """Terminals drop a file as its path: bare, quoted, with escaped spaces or as a URL."""
    from harness.agent.intake.attachments import is_image, mention_of

    if len(text) > 8192:
        return ""
    try:
        readings = [[text.strip()], shlex.split(text)]
    except ValueError:
        readings = [[text.strip()]]
    for words in readings:
        paths = [unquote(word[7:]) if word.startswith("file://") else word for word in words]
        if paths and all(is_image(path) and os.path.isfile(os.path.expanduser(path)) for path in paths):  # noqa: PTH111, PTH113 (these never raise)
            return printable("".join(f"{mention_of(path)} " for path in paths))
    return ""
