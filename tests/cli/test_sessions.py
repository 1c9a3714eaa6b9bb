import asyncio
import json
import subprocess

import pytest

from harness.cli.main import dispatch
from harness.errors import HarnessError
from tests.support.recorded import lockout, record


@pytest.fixture
def name(root):
    return asyncio.run(record(root, lockout))[0].id


@pytest.fixture
def harness(capfd):
    def run(*words):
        assert dispatch(list(words)) == 0
        return capfd.readouterr().out

    return run


def test_rename_export_delete_and_import(harness, name):
    harness("sessions", "rename", name, "Account", "lockout")
    assert harness("sessions").splitlines()[1].endswith("  Account lockout")
    assert harness("export").startswith("# Account lockout\n")
    harness("export", "-o", "kept.jsonl")
    body = harness("inspect", "--raw")
    harness("sessions", "delete", name)
    assert json.loads(harness("sessions", "--json")) == []
    imported = harness("sessions", "import", "kept.jsonl").strip()
    assert [(each["id"], each["steps"]) for each in json.loads(harness("sessions", "list", "--json"))] == [
        (imported, 6)
    ]
    assert harness("inspect", "--raw") == body


def test_nothing_is_lost_by_a_slip(harness, name, root):
    (root / "README.md").write_text("Mine")
    with pytest.raises(HarnessError, match="exists already"):
        harness("export", "-o", "README.md")
    for slip in ("", name[0]):
        with pytest.raises(HarnessError, match="at least 6"):
            harness("sessions", "delete", slip)
    assert (root / "README.md").read_text() == "Mine"
    assert name in harness("sessions")


@pytest.mark.parametrize(("typed", "offered"), [("ins", "inspect"), ("inspect --ra", "--raw"), ("--pla", "--plain")])
def test_bash_completes_commands_and_flags(harness, typed, offered):
    ask = f'COMP_WORDS=(harness {typed}); COMP_CWORD={len(typed.split())}; _shtab_harness; echo "${{COMPREPLY[@]}}"'
    script = f"{harness('completion', 'bash')}\n{ask}"
    assert subprocess.run(["bash"], input=script, capture_output=True, text=True).stdout.strip() == offered


def test_zsh_has_a_script(harness):
    assert harness("completion", "zsh").startswith("#compdef harness")
