import pytest

from harness.llm import model as model_module
from harness.llm.model import Model


@pytest.fixture
async def connect(monkeypatch):
    """Makes models for a provider. They retry without waiting, and are closed after the test."""
    monkeypatch.setattr(model_module, "FIRST_WAIT", 0.001)
    models = []

    def connect(provider, name=None, **options):
        models.append(Model(name or provider.model, provider.api_base, **options))
        return models[-1]

    yield connect
    for model in models:
        await model.close()
