import pytest

from harness.config import load_settings, trust
from harness.config.loading import project_file, save_user_settings, untrusted_settings, user_file
from harness.errors import HarnessError


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))


def test_the_project_overrides_the_user_and_flags_override_both(root):
    write(user_file(), 'context_window = 9000\n[permissions]\nforbid = ["a"]\n[knowledge]\ntop_k = 1')
    write(project_file(root), 'context_window = 8000\n[permissions]\nforbid = ["b"]\n[knowledge]\ntop_k = 2')
    settings = load_settings(root, {"context_window": 7000})
    assert (settings.context_window, settings.knowledge.top_k, settings.permissions.forbid) == (7000, 2, ("a", "b"))


def test_a_file_saved_on_windows_reads_the_same_if_it_is_valid_toml(root):
    write(user_file(), text := '# café\r\nmodel = "x"\r\n', "utf-8-sig")
    assert load_settings(root).model == "x"
    write(user_file(), text, "utf-16")
    with pytest.raises(HarnessError, match="saved as UTF-8"):
        load_settings(root)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('modle = "x"', "`modle`; did you mean `model`"),
        ("[context_mode.layers.task]\nmax_file = 1", "`context_mode.layers.task.max_file`; did you mean `max_files`"),
        ('[mcpServers."a.b"]\ncomand = "x"', "did you mean `command`"),
        ('[context_mode]\neviction = "soon"', "context_mode.eviction.*batched, immediate"),
        ("model = ", "line 1|end of document"),
    ],
)
def test_a_mistake_is_named(root, text, cause):
    write(project_file(root), text)
    with pytest.raises(HarnessError, match=cause):
        load_settings(root)


def test_what_can_run_allow_or_redirect_needs_trust_again_when_it_changes(root):
    text = 'api_base = "http://x"\n[permissions]\nallow = ["sh"]\nforbid = ["a"]\n[mcpServers.s]\ncommand = "x"'
    write(project_file(root), text)
    settings = load_settings(root)
    assert (settings.api_base, settings.permissions.allow, settings.mcp_servers) == (None, (), {})
    assert settings.permissions.forbid == ("a",)
    trust.grant(root, untrusted_settings(root))
    assert load_settings(root).api_base == "http://x"
    write(project_file(root), text.replace('"sh"', '"rm"'))
    assert load_settings(root).api_base is None


def test_saving_keeps_comments(root):
    write(user_file(), "# mine\n[ui]\nnotify = false\n")
    save_user_settings(model="x", ui={"theme": "light"})
    settings = load_settings(root)
    assert (settings.model, settings.ui.theme, settings.ui.notify) == ("x", "light", False)
    assert "# mine" in user_file().read_text()
