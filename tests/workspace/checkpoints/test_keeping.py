import os
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from harness.config import data_folder
from harness.errors import HarnessError
from harness.workspace.checkpoints import Checkpoints, scan
from tests.workspace.checkpoints.disk import command, edit, picture, redo, undo
from tests.workspace.shell import sh


def database(root):
    return data_folder(root) / "checkpoints/checkpoints.db"


def query(root, sql):
    with closing(sqlite3.connect(database(root))) as connection:
        return connection.execute(sql).fetchall()


@pytest.mark.parametrize("age", [0, 0.05])
def test_a_save_with_the_same_size_and_time_is_seen(root, age):
    (root / "a").write_text("old")
    time.sleep(age)
    checkpoints, status = Checkpoints(root, "one"), (root / "a").stat()
    checkpoints.before_command(1)
    (root / "a").write_text("new")
    os.utime(root / "a", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert checkpoints.after_command(1, "") == ["a"]


def test_a_crash_during_a_command_loses_nothing_even_if_another_session_comes_first(root):
    (root / "a").write_text("old")
    script = """import os, pathlib
from harness.workspace.checkpoints import Checkpoints
Checkpoints(pathlib.Path.cwd(), "one").before_command(3)
pathlib.Path("a").unlink()
os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    command(Checkpoints(root, "two"), 1, root, "touch b")
    plan = (resumed := Checkpoints(root, "one")).plan_undo()
    assert (plan.turns, plan.unsure) == ([3], ["a"])
    resumed.apply(plan, include_unsure=True)
    assert (root / "a").read_text() == "old"


def test_another_instance_scanning_meanwhile_hides_no_change(root):
    (root / "a").write_text("old")
    one, two = Checkpoints(root, "one"), Checkpoints(root, "two")
    one.before_command(1)
    (root / "a").write_text("new")
    two.prepare()
    two.forget()
    assert one.after_command(1, "") == ["a"]
    undo(one)
    assert (root / "a").read_text() == "old"


def test_instances_can_start_and_work_at_once(root):
    def work(name):
        checkpoints = Checkpoints(root, name)
        for turn in range(5):
            checkpoints.prepare()
            edit(checkpoints, turn, root / name, str(turn))
        return undo(checkpoints, 0)

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(work, "abcd")) == [["a"], ["b"], ["c"], ["d"]]
    assert picture(root) == {}


def test_a_restart_reads_no_file_again(root, monkeypatch):
    sh(root, "mkdir src; echo 1 > src/a; sleep 0.05")
    Checkpoints(root, "one").prepare()
    monkeypatch.setattr(scan, "read_state", None)
    assert command(Checkpoints(root, "two"), 1, root, "true") == []


def test_content_is_kept_once_privately_and_goes_with_its_session(root):
    sh(root, "echo same | tee a b c")
    checkpoints = Checkpoints(root, "one")
    command(checkpoints, 1, root, "echo only-in-the-past > a")
    command(checkpoints, 2, root, "rm a")
    for number in range(3):
        (root / "b").write_text(f"by hand {number}")
        checkpoints.prepare()
    assert query(root, "SELECT count(*) FROM content") == [(3,)]
    assert database(root).stat().st_mode & 0o077 == 0
    checkpoints.forget()
    assert checkpoints.plan_undo().turns == []
    assert not any(b"only-in-the-past" in file.read_bytes() for file in database(root).parent.iterdir())


def test_limits_leave_out_the_large_and_name_it(root, monkeypatch):
    monkeypatch.setattr(scan, "MAX_ENTRIES", 20)
    monkeypatch.setattr(scan, "MAX_TOTAL_BYTES", 1000)
    sh(root, "mkdir crowd; (cd crowd; touch $(seq 50)); seq 1000 > big; echo 1 > small")
    checkpoints = Checkpoints(root, "one")
    assert command(checkpoints, 1, root, "rm small big; cd crowd; rm $(seq 45)") == ["small"]
    assert "big, crowd" in checkpoints.plan_undo().uncovered
    undo(checkpoints)
    assert len(list((root / "crowd").iterdir())) == 5 and (root / "small").exists()


def test_a_home_folder_does_not_checkpoint_its_checkpoints(private_folders):
    checkpoints = Checkpoints(private_folders, "one")
    assert command(checkpoints, 1, private_folders, "touch a") == ["a"]


def test_a_damaged_store_is_set_aside(root):
    Checkpoints(root, "one")
    database(root).write_bytes(b"junk" * 1000)
    checkpoints = Checkpoints(root, "one")
    with pytest.raises(HarnessError, match="damaged"):
        checkpoints.prepare()
    assert command(checkpoints, 1, root, "touch a") == ["a"]
    assert next(database(root).parent.glob("damaged-*.db")).read_bytes() == b"junk" * 1000


def test_a_newer_format_is_refused(root):
    Checkpoints(root, "one").prepare()
    query(root, "PRAGMA user_version = 99")
    with pytest.raises(HarnessError, match="upgrade"):
        Checkpoints(root, "one").prepare()


def test_a_full_disk_is_a_clear_error_and_loses_nothing(root):
    (root / "a").write_text("old")
    checkpoints = Checkpoints(root, "one")
    checkpoints.before_command(1)
    sh(root, "seq 100000 > a")
    with checkpoints._store.transaction() as connection:
        connection.execute("PRAGMA max_page_count = 1")
    with pytest.raises(HarnessError, match="full"):
        checkpoints.after_command(1, "")
    connection.execute("PRAGMA max_page_count = 100000")
    undo(checkpoints)
    assert (root / "a").read_text() == "old"


def test_at_the_limit_an_old_file_never_passes_for_a_new_one(root, monkeypatch):
    monkeypatch.setattr(scan, "MAX_ENTRIES", 20)
    sh(root, "mkdir a b; (cd a; touch $(seq 15))")
    (checkpoints := Checkpoints(root, "one")).prepare()
    sh(root, "cd b; touch $(seq 15)")
    assert command(checkpoints, 1, root, "touch b/new") == ["b/new"]


def test_checkpoints_of_format_1_are_redone_and_undone(root):
    sh(root, "umask 22; echo two > a; mkdir made; echo new > made/b")
    checkpoints = Checkpoints(root, "one")
    shutil.copy(Path(__file__).with_name("format-1.db"), database(root))
    assert redo(checkpoints) == ["a"]
    assert (root / "a").read_text() == "three\n"
    undo(checkpoints, 1)
    assert {path: content for path, (_, content) in picture(root).items()} == {"a": b"one\n", "old": b"old\n"}
