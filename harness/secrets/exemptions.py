"""The values that the user has said are no secrets. Only their masks are stored."""

from contextlib import suppress
from pathlib import Path

from harness.config.folders import data_folder
from harness.stamps import settled_stamp

FILE_NAME = "not-secret.txt"
WITHDRAWN = "-"  # starts a line that takes an earlier one back, so that two instances need only append


class Exemptions:
    def __init__(self, root: Path) -> None:
        self.masks: frozenset[str] = frozenset()
        self._root = root
        self._path = data_folder(root, create=False) / FILE_NAME
        self._stamp: object = None

    def add(self, mask: str) -> None:
        self._append(mask)

    def remove(self, mask: str) -> None:
        self._append(WITHDRAWN + mask)

    def reload(self) -> None:
        """Another process, such as the indexer, learns of a change this way."""
        stamp = settled_stamp(self._path)
        if stamp == self._stamp:
            return
        masks: set[str] = set()
        with suppress(OSError):
            for line in self._path.read_text(encoding="utf-8", errors="replace").split():
                if line.startswith(WITHDRAWN):
                    masks.discard(line.removeprefix(WITHDRAWN))
                else:
                    masks.add(line)
        self.masks, self._stamp = frozenset(masks), stamp

    def _append(self, line: str) -> None:
        with (data_folder(self._root) / FILE_NAME).open("a", encoding="utf-8") as file:
            file.write(f"{line}\n")
        self.reload()
