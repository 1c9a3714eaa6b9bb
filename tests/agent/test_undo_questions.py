"""What /undo asks and says."""

import subprocess
import sys

import pytest

from harness.records.events import Told
from harness.session.protocol import Page, Question
from harness.workspace.checkpoints import Checkpoints, git
from tests.support.driver import Scripted, running
from tests.support.providers import call, say
from tests.workspace.checkpoints.disk import command, edit
from tests.workspace.shell import sh

pytestmark = pytest.mark.usefixtures("no_indexer")
WRITE = call("write", path="new.py", content="x = 1\n")
COMMIT = "git add -A; git -c user.name=a -c user.email=a@b commit -qm more"


def questions(app):
    return [each.title for each in app.seen if isinstance(each, Question)]


@pytest.mark.parametrize("answer", ["yes", "no"])
async def test_it_asks_before_it_skips_a_turn_that_only_committed(root, answer):
    sh(root, "git init -q")
    async with running(root, Scripted(WRITE, say("Made."), call("bash", command=COMMIT))) as app:
        await app.send("make it")
        await app.send("commit")
        await app.send("/undo", answer)
    assert "Turn 2 changed no file" in questions(app)[-1] and "committed in new.py" in questions(app)[-1]
    assert (root / "new.py").exists() == (answer == "no")


@pytest.mark.parametrize("line", ["/undo", "/rewind 1"])
async def test_it_asks_about_what_the_user_committed(root, line):
    sh(root, f"git init -q; touch a; {COMMIT}")
    async with running(root, Scripted(WRITE)) as app:
        await app.send("make it")
        sh(root, COMMIT)
        await app.send(line, "no")
    assert "committed" in questions(app)[-1] and (root / "new.py").exists()


async def test_going_back_turn_by_turn_asks_nothing(root):
    sh(root, f"git init -q; touch a; {COMMIT}")
    async with running(root, Scripted(WRITE, say("Made."), call("write", path="b", content="b"))) as app:
        for line in ("one", "two", "/undo", "/undo"):
            await app.send(line)
    assert questions(app) == [] and not (root / "new.py").exists()


def test_other_commits_and_a_reset_do_not_count_as_committed(root):
    sh(root, f"git init -q; mkdir sub; echo 1 > sub/a; {COMMIT}; echo dirty > sub/a")
    checkpoints = Checkpoints(root / "sub", "one")
    command(checkpoints, 1, root, f"git checkout -q -- .; touch other; {COMMIT}")
    assert (checkpoints.plan_undo().paths, checkpoints.plan_undo().committed) == (["a"], [])
    edit(checkpoints, 2, root / "sub/a", "2\n")
    assert git.committed_since(root / "sub", None, ["a"]) == []
    sh(root, COMMIT)
    assert checkpoints.plan_undo().committed == git.committed_since(root / "sub", None, ["a"]) == ["a"]


async def test_yes_answers_for_a_headless_undo(root):
    async with running(root, Scripted(call("bash", command="touch made"))) as app:
        await app.send("go")
    run = [sys.executable, "-m", "harness", "run", "-c", "/undo"]
    assert subprocess.run(run, stdin=subprocess.DEVNULL).returncode == 4 and (root / "made").exists()
    assert subprocess.run([*run, "--yes"], stdin=subprocess.DEVNULL).returncode == 0 and not (root / "made").exists()


async def test_an_ignored_file_reaches_neither_the_model_nor_the_diff(root):
    sh(root, "echo local.cfg > .gitignore; echo marmalade > local.cfg")
    async with running(root, model := Scripted(call("bash", command="echo more >> local.cfg"))) as app:
        for line in ("go", "/repack", "ok", "/diff"):
            await app.send(line)
    assert "local.cfg" in app.last(Page).text
    assert "marmalade" not in "".join([*model.texts, app.last(Page).text])


async def test_news_of_the_limits_reaches_the_user_once(root, monkeypatch):
    monkeypatch.setenv("HOME", str(root))
    async with running(root, Scripted(call("bash", command="touch a"), call("bash", command="touch b"))) as app:
        await app.send("go")
    assert sum(isinstance(each, Told) and "your home" in each.text for each in app.seen) == 1
