import pytest

from tests.retrieval.code.shop import SHOP, indexed, write


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.fixture
def shop(root):
    write(root, SHOP)
    index = indexed(root)
    yield index
    index.close()
