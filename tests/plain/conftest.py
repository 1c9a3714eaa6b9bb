import pytest

from harness.config import config_folder


@pytest.fixture(autouse=True)
def project(root, monkeypatch):
    config_folder().mkdir(parents=True)
    (config_folder() / "config.toml").write_text("[context_mode.layers.task]\nuse_embedding = false\n")
    (root / "limits.py").write_text("LIMIT = 3\n")
