import pytest

from harness.workspace.checkpoints.guard import Guard
from harness.workspace.files import reading
from harness.workspace.files.paths import forbidden_by
from tests.workspace.checkpoints.disk import picture
from tests.workspace.shell import sh


def guarded(root, globs, script):
    guard = Guard(root, globs)
    guard.before()
    sh(root, script)
    return guard


def test_changes_are_put_back_and_the_other_versions_kept(root):
    sh(root, "mkdir -p app/db; echo 1 > app/db/a; echo 1 > app/db/b; echo A=1 > .env; echo .env > .gitignore; touch ok")
    before = picture(root)
    guard = guarded(root, ["db/", ".env"], "echo 2 > app/db/a; rm app/db/b; echo B=2 > .env; mkdir db; echo 3 > db/c")
    assert guard.changed() == [".env", "app/db/a", "app/db/b", "db/c"]
    kept = guard.put_back()
    assert picture(root) == before and guard.changed() == []
    assert [(kept / name).read_text() for name in (".env", "app/db/a", "db/c")] == ["B=2\n", "2\n", "3\n"]
    assert not kept.is_relative_to(root) and kept.stat().st_mode & 0o077 == 0


def test_moving_the_parent_counts(root):
    sh(root, "mkdir -p app/db; echo 1 > app/db/a")
    guard = guarded(root, ["app/db"], "mv app old")
    assert guard.changed() == ["app/db/a"]
    guard.put_back()
    assert (root / "app/db/a").read_text() == "1\n"


def test_the_users_edit_between_commands_is_not_a_change(root):
    sh(root, "echo 1 > a.lock")
    assert guarded(root, ["*.lock"], "touch a.lock other").changed() == []
    sh(root, "echo 2 > a.lock")
    guard = guarded(root, ["*.lock"], "echo 3 > a.lock")
    guard.put_back()
    assert (root / "a.lock").read_text() == "2\n"


def test_installed_packages_count_only_when_named(root):
    script = "mkdir -p node_modules/x db/__pycache__; echo $$ | tee node_modules/x/y.lock db/__pycache__/a.pyc"
    sh(root, "mkdir db")
    assert guarded(root, ["*.lock", "db/"], script).changed() == []
    assert guarded(root, ["node_modules/"], script).changed() == ["node_modules/x/y.lock"]


def test_a_file_too_large_to_copy_is_still_reported(root, monkeypatch):
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", 10)
    sh(root, "seq 100 > big.db")
    guard = guarded(root, ["*.db"], "seq 200 > big.db; seq 100 > new.db")
    assert guard.changed() == ["big.db", "new.db"]
    assert (guard.put_back() / "new.db").exists() and guard.changed() == ["big.db"]


@pytest.mark.parametrize("glob", ["*.py", "src/**", "./src/*.py", "/top.py", "SRC/", "app/[id]/", "**/deep", ".", "*"])
def test_it_reads_a_glob_as_the_tools_do(root, glob):
    paths = ["app/[id]/page", "src/a.py", "src/deep/b.txt", "top.py"]
    guard = guarded(root, [glob], "mkdir -p 'app/[id]' src/deep; touch " + " ".join(map(repr, paths)))
    assert guard.changed() == [path for path in paths if forbidden_by(root, path, [glob])] != []


def test_no_globs_no_work(tmp_path):
    guard = Guard(tmp_path / "missing", [])
    guard.before()
    assert guard.changed() == guard.matches() == []
