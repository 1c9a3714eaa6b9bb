"""What a command is given, and what the model is told about it."""

import subprocess
import sys

import pytest

from harness.config import config_folder
from harness.records.events import Told
from harness.session.protocol import Question
from tests.support.driver import Scripted, running
from tests.support.providers import Provider, call, say

pytestmark = pytest.mark.usefixtures("no_indexer")
KEY = "made-up-8c1f0b7d2e9a4c63"


async def result_of(root, command, settings=None, **arguments):
    async with running(root, Scripted(call("bash", command=command, **arguments)), settings) as app:
        await app.send("go")
    return app.results[0]


@pytest.mark.parametrize("name", ["OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", "TOGETHER_API_KEY", "MY_COPY"])
async def test_a_provider_key_is_withheld_unless_passed(root, monkeypatch, name):
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    monkeypatch.setenv(name, KEY)
    command = f"printf %s ${name} | wc -c"
    text = (await result_of(root, command)).item.text
    assert text.startswith("0") and name in text and "pass_env" in text
    assert (await result_of(root, command, {"permissions": {"pass_env": [name]}})).item.text == str(len(KEY))


async def test_the_users_own_command_gets_the_keys_but_the_check_does_not(root, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    command = "printf %s $OPENAI_API_KEY | wc -c"
    async with running(root, Scripted(call("write", path="a", content="a")), {"check_command": command}) as app:
        await app.send("go")
        await app.send(f"!{command}")
    assert [result.item.text.split()[0] for result in app.results[1:]] == ["0", str(len(KEY))]


@pytest.mark.parametrize("timeout", [5000, 120_000, 2000, -1])
async def test_a_timeout_in_milliseconds_is_refused(root, timeout):
    result = await result_of(root, "touch a", timeout=timeout)
    assert result.status == "failed" and "seconds" in result.item.text
    assert not (root / "a").exists()


@pytest.mark.parametrize("command", ["source ./activate", ". ./activate && true", "export X=1", "X=1", "cd web && ls"])
async def test_the_model_is_told_that_a_shell_is_not_kept(root, command):
    (root / "activate").touch()
    (root / "web").mkdir()
    assert "not kept" in (await result_of(root, command)).item.text


@pytest.mark.parametrize("command", ["X=1 true", "(cd web; export X=1)", "sh -c 'export X=1'", "cd . && ls"])
async def test_it_is_not_told_when_nothing_is_lost(root, command):
    (root / "web").mkdir()
    assert "not kept" not in (await result_of(root, command)).item.text


async def test_a_command_is_judged_shown_and_run_in_its_workdir(root):
    for folder in ("build", "web/build", ".git/refs"):
        (root / folder).mkdir(parents=True)
    calls = [call("bash", command="rm -r build", workdir=folder) for folder in ("missing", "web", ".git")]
    async with running(root, Scripted(*calls, call("bash", command="ls", workdir="..")), yes=False) as app:
        await app.send("go", "once", "refuse", "refuse")
    assert [result.status for result in app.results] == ["failed", "ok", "refused", "refused"]
    assert app.all(Question)[0].body == "cd web && rm -r build"
    assert (root / "build").exists() and not (root / "web/build").exists()


async def test_quitting_warns_of_a_job_and_a_resume_tells_the_model_once(root):
    async with running(root, Scripted(call("bash", command="sleep 300 &"))) as app:
        await app.send("go")
    await app.until(Told)
    assert "sleep 300" in app.last(Told).text
    async with running(root, model := Scripted(), latest=True) as app:
        await app.send("and now?")
        await app.send("well?")
    assert [text.count("job 1 ended") for text in model.texts] == [1, 1]


@pytest.mark.parametrize("command", ["sed -n p notes", "sed -n p notes; touch a", "sh -c 'cat notes' > a && cat a"])
async def test_prose_about_errors_is_no_failure(root, command):
    (root / "notes").write_text("A bad request gets a 400 error, and is not retried.\n")
    result = await result_of(root, command)
    assert (result.status, result.summary, result.item.failure) == ("ok", "", False)


async def test_a_failure_behind_a_pipe_still_is_one(root):
    assert (await result_of(root, "./missing 2>&1 | tail")).item.failure


def test_a_headless_run_says_that_it_has_no_sandbox_and_stops_a_job(root):
    config_folder().mkdir(parents=True, exist_ok=True)
    (config_folder() / "config.toml").write_text("[permissions]\nsandbox = false\n")
    with Provider("openai", [call("bash", command="sleep 300 &"), say("Started.")], side=say("-")) as provider:
        command = [sys.executable, "-m", "harness", "run", *provider.flags, "--yes", "go"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True)
    assert "There is no sandbox" in done.stderr and "this stops job 1" in done.stderr
