"""What the set-up does, in any front end."""

import os

from harness.llm.providers import Provider

WELCOME = "No API key or local model server was found. To look around without one, quit and run `harness demo`."


def adopt_key(provider: Provider, pasted: str) -> None:
    """Sets the key for this run only. A whole line such as `export NAME='key'` may be pasted."""
    _, _, key = pasted.rpartition(f"{provider.key}=")
    os.environ[provider.key] = key.strip("'\" ").replace("\0", "")


def with_scheme(address: str) -> str:
    if "://" in address:
        return address
    return f"http://{address}"
