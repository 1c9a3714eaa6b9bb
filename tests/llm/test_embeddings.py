import pytest

from harness.llm.embeddings import embed
from harness.llm.errors import ModelError
from tests.support.providers import Provider


def test_each_text_gets_its_vector_in_order():
    with Provider("openai") as provider:
        vectors = embed("openai/embedder", ["x" * length for length in range(1, 201)], provider.api_base)
    assert vectors == [[length, 1.0] for length in range(1, 201)]


def test_a_missing_key_is_named():
    with pytest.raises(ModelError, match="OPENAI_API_KEY"):
        embed("text-embedding-3-small", ["x"])
