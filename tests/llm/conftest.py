import pytest

from harness.llm import model as model_module
from harness.llm.loading import litellm_blocking
from harness.llm.model import Model


@pytest.fixture(scope="session", autouse=True)
def loaded():
    """Before any test runs, so that none is slowed by the import."""
    litellm_blocking()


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
