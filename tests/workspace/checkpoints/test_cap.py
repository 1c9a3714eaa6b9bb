"""Checkpoints hold their cap, and copy no home."""

from pathlib import Path

import pytest

from harness.config import data_folder
from harness.workspace.checkpoints import Checkpoints, cap, scan
from harness.workspace.checkpoints.scope import ProjectScope
from tests.workspace.checkpoints.disk import command, edit, picture, redo, undo
from tests.workspace.shell import sh

MB = 1 << 20
OUTPUT = "head -c 3000000 /dev/urandom >"


@pytest.fixture
def checkpoints(root, monkeypatch):
    for name, size in {"CAP_BYTES": 12 * MB, "KEPT_BYTES": 3 * MB, "LOG_BYTES": MB}.items():
        monkeypatch.setattr(cap, name, size)
    monkeypatch.setattr(scan, "MAX_TOTAL_BYTES", 8 * MB)
    return Checkpoints(root, "one")


def stored(root):
    return [file for file in (data_folder(root) / "checkpoints").rglob("*") if file.is_file()]


def size(root):
    return sum(file.stat().st_size for file in stored(root))


def test_the_oldest_output_goes_first_and_the_user_is_told(checkpoints, root):
    edit(checkpoints, 1, root / "a.py", "one\n")
    edit(checkpoints, 1, root / "a.py", "two\n")
    pictures = []
    for turn in range(2, 8):
        command(checkpoints, turn, root, f"{OUTPUT} output")
        pictures.append(picture(root))
        assert size(root) <= cap.CAP_BYTES
    assert "cap of 12 MB" in checkpoints.take_news()[0] and checkpoints.take_news() == []
    undo(checkpoints)
    assert picture(root) == pictures[-2] and size(root) <= cap.CAP_BYTES
    redo(checkpoints)
    assert picture(root) == pictures[-1]
    assert "only as far as there are copies: output" in checkpoints.plan_undo(1).uncovered
    undo(checkpoints, 1)
    assert not (root / "a.py").exists()


def test_the_cap_is_for_all_sessions_and_for_what_undo_sets_aside(checkpoints, root):
    for session in "abcdef":
        checkpoints = Checkpoints(root, session)
        command(checkpoints, 1, root, f"{OUTPUT} output")
        assert undo(checkpoints) == ["output"]
        assert size(root) <= cap.CAP_BYTES
        assert checkpoints.plan_redo().paths == ["output"]


def test_new_output_past_the_limit_is_named(checkpoints, root):
    command(checkpoints, 1, root, f"{OUTPUT} a; {OUTPUT} b")
    assert checkpoints.take_news() == []
    command(checkpoints, 2, root, f"{OUTPUT} c")
    assert checkpoints.take_news()[0].endswith("does not cover them: c.")


@pytest.mark.parametrize("home", [".", "user"])
def test_a_home_is_not_copied_but_edits_there_are_undone(root, monkeypatch, home):
    sh(root, f"mkdir -p {home}/.ssh {home}/mail; cd {home}; echo 1 | tee .ssh/id_rsa mail/1 notes .bashrc")
    Checkpoints(root, "earlier").prepare()
    monkeypatch.setenv("HOME", str(root / home))
    checkpoints = Checkpoints(root, "one")
    command(checkpoints, 1, root, "touch made")
    with checkpoints._store.transaction() as database:
        assert database.execute("SELECT count(*) FROM content").fetchone() == (0,)
    assert "your home" in checkpoints.take_news()[0]
    edit(checkpoints, 2, root / home / ".bashrc", "2\n")
    undo(checkpoints)
    assert (root / home / ".bashrc").read_text() == "1\n"


def test_nor_is_the_top_of_the_disk():
    assert not any(ProjectScope(Path("/")).judge(["etc/", "swapfile"]).values())
