"""Everyday git through the agent, with and without a sandbox."""

import shutil
import subprocess
import tempfile

import pytest

from harness.records.events import Told
from harness.session.protocol import Notice, Question
from harness.workspace.exec import mounts, sandbox
from tests.support.driver import Scripted, running
from tests.support.providers import call
from tests.workspace.shell import GIT, sh

pytestmark = pytest.mark.usefixtures("no_indexer")


@pytest.fixture(autouse=True)
def repository(root, monkeypatch):
    """The branch `other` is only on the remote, and differs in protected paths. Around the project is no scratch."""
    for name, value in GIT.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(mounts, "_scratch_folders", lambda *_: set())
    sh(
        root,
        """git init -q -b main; git init -q --bare -b main ../remote.git; git remote add origin ../remote.git
        mkdir .harness db; echo '# main' | tee .harness/config.toml db/a db/gone a; git add .; git commit -qm one
        git switch -qc other; git rm -q db/gone; echo '# other' | tee .harness/config.toml db/a db/new a
        git add .; git commit -qm two; git push -q origin main other; git switch -q main; git branch -qD other""",
    )


@pytest.fixture(params=[True, False], ids=["sandbox", "no sandbox"])
async def settings(request):
    if request.param and not (await sandbox.probe()).on:
        pytest.skip("no sandbox")
    return {"permissions": {"sandbox": request.param, "mode": "auto", "forbid": ["db/"]}}


async def run(root, settings, *commands, yes=True):
    model = Scripted(*(call("bash", command=command) for command in commands))
    async with running(root, model, settings, unattended=True, yes=yes) as app:
        await app.send("go")
    return app


async def run_cleanly(root, settings, *commands):
    app = await run(root, settings, *commands)
    assert [result.item.text for result in app.results if result.status != "ok"] == []
    assert [told.text for told in app.all(Told) if told.level == "warning" and "Jobs end" not in told.text] == []


async def test_history_is_not_destroyed_under_yes(root, settings):
    app = await run(root, settings, "rm -rf .git", "echo x > .git/HEAD")
    assert [result.status for result in app.results] == ["refused"] * 2
    assert sh(root, "git log --format=%s") == "one\n"


async def test_a_person_can_allow_a_hook(root, settings):
    async with running(root, Scripted(call("bash", command="echo true > .git/hooks/pre-commit")), settings) as app:
        await app.send("go", "once")
    assert (root / ".git/hooks/pre-commit").exists()
    assert len(app.all(Question)) == 1


async def test_git_can_write_its_settings_and_a_local_remote(root, settings):
    commands = ["git switch -c a && git push -u origin a", "git branch -m b", "git config user.name someone"]
    await run_cleanly(root, settings, *commands)
    assert sh(root, "git rev-parse --abbrev-ref @{u}; git config user.name") == "origin/a\nsomeone\n"


async def test_a_setting_that_runs_a_program_is_put_back(root, settings):
    sh(root, "git config core.pager more")
    app = await run(root, settings, "git config core.pager ./x; git config alias.y '!y'; git config a.b c")
    assert "put back" in app.results[0].item.text
    assert sh(root, "git config core.pager; git config a.b; ! git config alias.y") == "more\nc\n"


async def test_a_worktree_beside_the_project(root, settings):
    await run_cleanly(root, settings, "git worktree add ../trees/x", "cd ../trees/x && echo 1 > a && git commit -am x")
    await run_cleanly(root, settings, "git worktree remove ../trees/x")
    assert not (root.parent / "trees/x").exists()


async def test_a_submodule(root, settings):
    git = "git -c protocol.file.allow=always"
    sh(root, f"{git} submodule add -q ../remote.git lib; git commit -qm lib; git submodule deinit -q lib")
    shutil.rmtree(root / ".git/modules")
    await run_cleanly(root, settings, f"{git} submodule update --init")
    assert (root / "lib/a").exists()


@pytest.mark.skipif(not shutil.which("gpg"), reason="no gpg")
async def test_a_signed_commit(root, settings, monkeypatch):
    with tempfile.TemporaryDirectory() as keys:  # a short path, as gpg keeps sockets in it
        monkeypatch.setenv("GNUPGHOME", keys)
        sh(root, "gpg --batch --passphrase '' --quick-gen-key 'Test <test@example.com>' ed25519; gpgconf --kill all")
        await run_cleanly(root, settings, "git commit -S --allow-empty -m signed")
        subprocess.run(["gpgconf", "--kill", "all"], check=True)
    assert "gpgsig" in sh(root, "git cat-file commit HEAD")


@pytest.mark.parametrize(
    "command", ["git switch other", "git checkout other && touch ../project/a", "git pull -q origin other", "sh ../go"]
)
async def test_a_switch_is_whole(root, settings, command):
    (root.parent / "go").write_text("git switch other 2>/dev/null")
    await run(root, settings, command)
    assert sh(root, "git log -1 --format=%s; git status --porcelain") == "two\n"


async def test_a_switch_from_a_subfolder_is_whole(root, settings):
    (root / "web").mkdir()
    await run_cleanly(root / "web", settings, "git switch other")
    assert sh(root, "git log -1 --format=%s; git status --porcelain") == "two\n"


async def test_a_merge_that_stops_at_a_conflict_keeps_what_it_brought(root, settings):
    sh(root, "echo mine > a; git commit -qam mine")
    await run(root, settings, "git merge origin/other; touch b")
    assert (root / "db/a").read_text() == "# other\n"


@pytest.mark.parametrize(
    "command",
    ["git switch -c x; echo z > db/a", "git switch -c x; echo z > db/a; git commit -am z", "git checkout @{u} -- db"],
)
async def test_git_is_no_way_around_a_forbidden_path(root, settings, command):
    sh(root, "git branch -u origin/other")
    await run(root, settings, command)
    assert (root / "db/a").read_text() == "# main\n"


@pytest.mark.parametrize("command", ["touch $(echo ..)/a | cat", "touch ../a 2>/dev/null; true"])
async def test_a_denial_is_named_whatever_the_status(root, command):
    if not (await sandbox.probe()).on:
        pytest.skip("no sandbox")
    app = await run(root, {}, command)
    assert "denied" in app.results[0].item.text
    assert "sandbox" in app.last(Told).text


async def test_with_no_sandbox_a_write_outside_asks_and_the_user_is_told_how_to_get_one(root, monkeypatch):
    monkeypatch.setattr(sandbox, "_bubblewrap", lambda: None)
    status = sandbox._probe.__wrapped__()

    async def probe():
        return status

    monkeypatch.setattr(sandbox, "probe", probe)
    app = await run(root, {"permissions": {"mode": "auto"}}, "touch ../a", "touch b", yes=False)
    assert [result.status for result in app.results] == ["refused", "ok"]
    assert any("no sandbox" in notice.text and "to get one" in notice.text.lower() for notice in app.all(Notice))
