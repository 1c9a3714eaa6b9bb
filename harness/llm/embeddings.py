"""Embeddings from any model that litellm knows."""

from collections.abc import Sequence

from harness.llm.errors import ModelError
from harness.llm.loading import litellm_blocking


def embed(model: str, texts: Sequence[str], api_base: str | None = None) -> list[list[float]]:
    """One vector a text, in order. Blocks, so call it from a worker thread."""
    try:
        response = litellm_blocking().embedding(model=model, input=list(texts), api_base=api_base)
    except Exception as error:
        raise ModelError(f"{model}: {error}") from error
    return [row["embedding"] for row in response.data]
