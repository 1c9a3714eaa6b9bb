import io
import tomllib

import msgspec
import pytest

from harness.cli.main import dispatch
from harness.config import Settings, load_settings
from harness.config.loading import project_file, user_file
from harness.errors import HarnessError

SERVER = """
[mcpServers."issue tracker"]
command = "tracker"
args = ["--api-key", "hidden-one", "--token=hidden-two", "--header", "X-Api-Key: hidden-three", "--port", "3000"]
url = "https://me:hidden-four@tracker.example/mcp?key=hidden-five&team=shop"
env = { TRACKER_TOKEN = "hidden-six", OTHER_TOKEN = "${TOKEN}", LEVEL = "debug" }
headers = { Authorization = "Bearer hidden-seven" }
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def config(root, capsys):
    def run(*words, status=0):
        assert dispatch(["config", *words]) == status
        return capsys.readouterr().out

    return run


def typing(monkeypatch, text):
    monkeypatch.setattr("sys.stdin", keyboard := io.StringIO(text))
    keyboard.isatty = lambda: True


def test_what_is_shown_reads_back_as_the_settings_in_effect(config, root):
    write(user_file(), 'model = "ollama/qwen"\npermissions.forbid = ["a"]\nretrieval.tags = { "中 文" = ["*.md"] }')
    write(project_file(root), 'check_command = "make"\npermissions.forbid = ["b"]')
    shown = config()
    assert msgspec.convert(tomllib.loads(shown), Settings) == load_settings(root) != Settings()
    assert f"#   {user_file()}\n#   {project_file(root)}\n" in shown and "trust`: check_command\n" in shown


def test_credentials_are_masked(config, root):
    write(project_file(root), SERVER)
    for shown in (config("trust", "--yes"), config("show")):
        assert "hidden" not in shown and shown.count("[secret:") == 7
        assert all(kept in shown for kept in ("3000", "team=shop", "${TOKEN}", "debug"))


def test_paths_are_given_even_when_a_file_is_broken(config, root):
    write(user_file(), "modell = 'x'")
    assert (config("path"), config("path", "--project")) == (f"{user_file()}\n", f"{project_file(root)}\n")
    with pytest.raises(HarnessError, match="did you mean `model`"):
        config()


def test_trust_takes_a_yes_and_lasts_until_a_change(config, root, monkeypatch):
    write(project_file(root), 'check_command = "make \\u001b[2K"')
    with pytest.raises(HarnessError, match="--yes"):
        config("trust")
    for answer in ("\n", "", "yes please no\n"):
        typing(monkeypatch, answer)
        assert 'check_command = "make \\u001b[2K"' in config("trust", status=1)
    assert load_settings(root).check_command is None
    typing(monkeypatch, "Y\n")
    assert "Trusted" in config("trust") and load_settings(root).check_command
    assert config("trust").startswith("None of")
    write(project_file(root), 'check_command = "make all"')
    assert load_settings(root).check_command is None
