"""Bearer tokens: one for the project, and one for each collection, which is deleted along with it."""

import hmac
import os
import re
import secrets
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from harness.config import data_folder
from harness.errors import HarnessError
from harness.retrieval.knowledge.collection import collection_name, collection_names, home

FORMAT = re.compile(r"hk1_((?:[0-9a-f]{2})*)_[0-9a-f]{48}")  # the version, the collection in hex, the secret


class Tokens:
    def __init__(self, root: Path) -> None:
        self._root, self._data, self._collections = root, data_folder(root), home(root)

    def issue(self, collection: str | None = None, renew: bool = False) -> str:
        """The same token each time, until it is renewed."""
        name = "" if collection is None else collection_name(collection)
        if name and name not in collection_names(self._root):
            raise HarnessError(f"there is no knowledge collection named {name}; see `harness kb list`")
        file = self._file(name)
        with FileLock(f"{file}.lock"):
            if renew or not FORMAT.fullmatch(_read(file)):
                with open(file, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as out:
                    out.write(f"hk1_{name.encode().hex()}_{secrets.token_hex(24)}")
            return _read(file)

    def opens(self, token: str) -> str | None:
        """The collection's name, "" for the whole project, or None if the token is not valid."""
        found = FORMAT.fullmatch(token)
        if not found:
            return None
        with suppress(UnicodeDecodeError, HarnessError):
            name = bytes.fromhex(found[1]).decode()
            if name:
                name = collection_name(name)
            if hmac.compare_digest(token.encode(), _read(self._file(name)).encode()):
                return name
        return None

    def _file(self, collection: str) -> Path:
        folder = self._collections / collection if collection else self._data
        return folder / "serve.token"


def _read(file: Path) -> str:
    try:
        return file.read_text(errors="replace").strip()
    except OSError:
        return ""
