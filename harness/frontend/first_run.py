"""What the set-up does, in any front end."""

import os

from harness.llm.providers import Provider

WELCOME = "No API key or local model server was found. To look around without one, quit and run `harness demo`."


def adopt_key(provider: Provider, pasted: str) -> None:
    """For this run only. The next one finds the provider by its key, or asks again."""
    os.environ[provider.key] = pasted.rpartition(f"{provider.key}=")[2].strip("'\" ").replace("\0", "")


def with_scheme(address: str) -> str:
    return address if "://" in address else f"http://{address}"
