"""The data files that litellm ships, found without importing it."""

from importlib.util import find_spec
from pathlib import Path


def shipped(name: str) -> Path:
    spec = find_spec("litellm")
    assert spec and spec.origin
    return Path(spec.origin).parent / name
