import asyncio
import subprocess
import sys

import psutil
import pytest

from harness.errors import HarnessError
from harness.secrets import Secrets
from harness.workspace.exec.processes import Job, Processes
from harness.workspace.exec.sandbox import Sandbox, probe
from tests.workspace.shell import GIT, run, sh, until, working_in

# One child leaves the session, the environment and the pipe behind; another ignores polite requests.
RUNAWAYS = """(env -i setsid sleep 300 >/dev/null 2>&1 &) ; sh -c 'trap "" TERM; sleep 300 & wait' & sleep 300"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses setsid")


@pytest.fixture
async def processes(root):
    yield (processes := Processes(root, Secrets(root)))
    await processes.close()


@pytest.fixture(params=["outside", "inside"])
async def sandbox(request, root):
    if request.param == "inside" and not (status := await probe()).on:
        pytest.skip(status.text)
    return Sandbox(root, [], []) if request.param == "inside" else None


async def test_output_is_merged_in_order_with_the_status(processes, sandbox, root):
    outcome = await run(processes, "pwd; echo b >/dev/stderr; printf c; exit 3", sandbox=sandbox)
    assert (outcome.output, outcome.status, outcome.timed_out, outcome.job) == (f"{root}\nb\nc", 3, False, None)


async def test_signals_behave_as_in_a_shell(processes, sandbox):
    assert (await run(processes, "yes | head -1", sandbox=sandbox)).output == "y\n"
    assert (await run(processes, "kill -9 $$", sandbox=sandbox)).status == 137
    assert (await run(processes, "kill 0", sandbox=sandbox)).status == 143


async def test_nothing_waits_for_a_person(processes, root, monkeypatch):
    for name, value in GIT.items():
        monkeypatch.setenv(name, value)
    sh(root, "git init -q; git config core.editor 'sleep 300'; git config core.pager 'sleep 300'; touch a; git add a")
    for command, status in [("cat", 0), ("git commit", 1), ("git commit -m x; git -p log", 0), ("read x </dev/tty", 1)]:
        assert (await run(processes, command)).status == status


async def test_output_streams_masked_while_the_command_runs(processes, root):
    (root / ".env").write_text("DB_PASSWORD=hunter2-Xy91\n")
    seen = []
    command = "printf hunter; sleep 0.2; echo 2-Xy91; until [ -e go ]; do sleep 0.01; done; echo end"
    task = asyncio.create_task(run(processes, command, on_output=seen.append))
    await until(lambda: seen)
    (root / "go").touch()
    output = (await task).output
    assert "".join(seen) == output
    assert output.startswith("[secret:") and "hunter" not in output


async def test_a_flood_is_bounded_and_keeps_its_error(processes):
    seen = []
    outcome = await run(processes, "seq 1500000; echo 'ERROR: disk on fire'; seq 1500000", on_output=seen.append)
    assert len(outcome.output) < 4_300_000
    assert outcome.output.startswith("1\n2\n") and outcome.output.endswith("1500000\n")
    assert "\nERROR: disk on fire\n" in outcome.output and "characters left out" in outcome.output
    assert max(map(len, seen)) <= 8000


async def test_a_deadline_keeps_the_output_so_far(processes, sandbox, root):
    await run(processes, "true", sandbox=sandbox)
    outcome = await run(processes, "printf started; sleep 300", seconds=1, sandbox=sandbox)
    assert (outcome.output, outcome.status, outcome.timed_out) == ("started", None, True)
    assert not working_in(root)


@on_linux
async def test_cancelling_leaves_nothing(processes, sandbox, root):
    task = asyncio.create_task(run(processes, RUNAWAYS, sandbox=sandbox))
    await until(lambda: working_in(root).count("sleep") == 3)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert not working_in(root) and not processes.jobs()


@on_linux
async def test_killing_harness_leaves_nothing(sandbox, root):
    script = f"""
import asyncio, pathlib
from harness.secrets import Secrets
from harness.workspace.exec.processes import Processes
from harness.workspace.exec.sandbox import Sandbox
async def main(root):
    processes = Processes(root, Secrets(root))
    for command in ("sleep 300 &", {RUNAWAYS!r}):
        sandbox = Sandbox(root, [], []) if {bool(sandbox)} else None
        await processes.run(command, seconds=60, sandbox=sandbox, on_output=id)
asyncio.run(main(pathlib.Path.cwd()))"""
    with subprocess.Popen([sys.executable, "-c", script]) as harness:
        await until(lambda: working_in(root).count("sleep") == 4)
        family = psutil.Process(harness.pid).children(recursive=True)
        harness.kill()
    await until(lambda: not any(process.info["cwd"] for process in psutil.process_iter(["cwd"]) if process in family))
    assert not working_in(root)


async def test_what_stays_behind_is_a_job(processes, sandbox, root):
    command = "(until [ -e go ]; do sleep 0.01; done; printf later; sleep 300) & echo ok"
    outcome = await run(processes, command, sandbox=sandbox)
    assert (outcome.output, outcome.status) == ("ok\n", 0)
    assert processes.jobs() == [Job(outcome.job, command, True)]
    (root / "go").touch()
    await until(lambda: processes.read(outcome.job) == "ok\nlater")
    await processes.stop(outcome.job)
    assert not working_in(root) and not processes.jobs()[0].running
    assert processes.read(outcome.job).startswith("ok\nlater")


async def test_a_later_command_can_kill_a_job(processes, sandbox):
    pid = (await run(processes, "sleep 300 & echo $!", sandbox=sandbox)).output
    assert (await run(processes, f"kill {pid}", sandbox=sandbox)).status == 0
    await until(lambda: not processes.jobs()[0].running)


async def test_a_talkative_job_is_bounded_and_ends_on_close(processes, root):
    job = (await run(processes, "(seq 500000; echo finished; sleep 300) &")).job
    await until(lambda: processes.read(job).endswith("finished\n"))
    assert len(processes.read(job)) < 100_000
    await processes.close()
    assert not working_in(root)


async def test_a_command_that_kills_its_supervisor_ends_too(processes, root):
    assert (await run(processes, "sleep 0.2; kill -9 $PPID; sleep 300")).status is None
    await until(lambda: not working_in(root))
    assert (await run(processes, "echo again")).output == "again\n"


async def test_commands_leak_no_descriptors(processes):
    await run(processes, "true")
    before = psutil.Process().num_fds()
    outcomes = await asyncio.gather(*(run(processes, f"echo {number}") for number in range(10)))
    assert [int(outcome.output) for outcome in outcomes] == list(range(10))
    assert psutil.Process().num_fds() <= before


@pytest.mark.parametrize(
    ("command", "cause"), [("a\0b", "NUL"), ("x" * 200_000, "128 KB"), ("\ud800", "not start")], ids=range(3)
)
async def test_a_command_that_cannot_run_is_refused(processes, command, cause):
    with pytest.raises(HarnessError, match=cause):
        await run(processes, command)


async def test_an_unknown_job_is_named(processes):
    with pytest.raises(HarnessError, match="no job 7"):
        processes.read(7)


async def test_the_command_and_the_environment_reach_the_shell_unchanged(processes, sandbox, root, monkeypatch):
    text = "a'b\"c\\ $HOME `x` !! \x01\x7f\t用户\n\n" + "'" * 40_000
    await run(processes, f"cat > out <<'END'\n{text}\nEND", sandbox=sandbox)
    assert (root / "out").read_text() == f"{text}\n"
    (root / "start").write_text("echo started")
    monkeypatch.setenv("BASH_ENV", str(root / "start"))
    monkeypatch.setenv("SHELLOPTS", "pipefail")
    assert (await run(processes, "false | true; echo $? $PWD", sandbox=sandbox)).output == f"started\n1 {root}\n"


async def test_a_missing_project_folder_is_named(processes, root):
    root.rmdir()
    with pytest.raises(HarnessError, match=f"could not start.*{root.name}"):
        await run(processes, "true")
