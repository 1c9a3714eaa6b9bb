"""The keys of model providers. Whatever needs one asks here."""

import os


def key_for(variable: str) -> str | None:
    """`variable` is the key's usual name in the environment, such as ANTHROPIC_API_KEY."""
    return os.environ.get(variable, "").strip() or None
