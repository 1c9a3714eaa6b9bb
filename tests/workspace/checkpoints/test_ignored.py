"""Ignored files that are no build output are covered, and never shown."""

import pytest

from harness.workspace.checkpoints import Checkpoints, scan
from tests.workspace.checkpoints.disk import command, picture, redo, undo
from tests.workspace.shell import sh

IGNORED = ".env *.sqlite3 *.private instance/ node_modules/ dist/ target/ env/ *.log *.o"


@pytest.fixture
def checkpoints(root):
    (root / ".gitignore").write_text(IGNORED.replace(" ", "\n"))
    sh(root, "git init -q; mkdir instance bin; echo NAME= > .env.example; head -c 2000000 /dev/urandom > db.sqlite3")
    sh(root, "echo NAME=marmalade | tee .env bin/.env; echo 'the marmalade recipe' | tee a.private instance/notes")
    return Checkpoints(root, "one")


@pytest.mark.parametrize(
    "script",
    [
        "cp .env.example .env; cp .env.example bin/.env",
        "echo > db.sqlite3",
        "head -c 20000000 /dev/zero > db.sqlite3",
        "git clean -qfdx",
        "rm -r instance",
        "rm .gitignore; echo more >> a.private",
        "mv .env env.old; mv instance moved",
        "cp a.private b.private",
    ],
)
def test_they_are_restored_and_not_shown(checkpoints, root, script):
    before = picture(root)
    assert command(checkpoints, 1, root, script)
    after = picture(root)
    assert not [path for path in checkpoints.before_latest_command() if path not in (".gitignore", ".env.example")]
    resumed = Checkpoints(root, "one")
    assert "not shown" in resumed.diff() and "marmalade" not in resumed.diff()
    undo(resumed)
    assert picture(root) == before
    redo(resumed)
    assert picture(root) == after


def test_build_output_gets_no_copy(checkpoints, root):
    script = "mkdir node_modules dist target env; touch {node_modules,dist,target}/a env/pyvenv.cfg a.log a.o"
    assert command(checkpoints, 1, root, script) == []


def test_nor_does_build_output_beside_a_tracked_file(checkpoints, root):
    sh(root, "mkdir dist; touch dist/keep; git add -f dist/keep")
    assert command(checkpoints, 1, root, "touch dist/bundle.js") == []


def test_large_files_and_crowded_folders_get_none(checkpoints, root, monkeypatch):
    monkeypatch.setattr(scan, "LARGEST_IGNORED_FILE", 1000)
    monkeypatch.setattr(scan, "LARGEST_IGNORED_FOLDER", 5)
    sh(root, "cd instance; touch $(seq 9)")
    assert command(checkpoints, 1, root, "rm .env db.sqlite3 instance/1") == [".env"]
    assert "db.sqlite3, instance" in checkpoints.plan_undo().uncovered


def test_one_that_changed_again_stops_no_undo_and_its_earlier_version_is_handed_over(checkpoints, root):
    earlier = (root / "db.sqlite3").read_bytes()
    command(checkpoints, 1, root, "echo migrated > db.sqlite3; touch made")
    sh(root, "echo served > db.sqlite3")
    assert "db.sqlite3" in checkpoints.plan_undo().uncovered
    assert undo(checkpoints) == ["made"]
    assert (root / "db.sqlite3").read_text() == "served\n"
    assert (checkpoints.kept / "db.sqlite3").read_bytes() == earlier
