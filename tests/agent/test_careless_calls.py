"""Calls as careless models make them."""

import json

import pytest

from harness.records.events import TurnEnded
from tests.support.driver import Scripted, numbered, running
from tests.support.providers import call

pytestmark = pytest.mark.usefixtures("no_indexer")


async def test_other_agents_names_work_and_any_other_argument_is_refused_by_name(root):
    (root / "a.py").write_text(numbered("a", 9))
    script = [
        call("Read", file_path="a.py", start_line=8),
        call("str_replace", filePath="a.py", old_string="a_8 =", newText="eight =", replace_all=None),
        call("bash", command="rm a.py", dry_run=True),
        call("read", path="a.py", file_path="b.py"),
    ]
    async with running(root, Scripted(*script)) as app:
        await app.send("go")
    assert [(result.tool, result.status) for result in app.results[:2]] == [("read", "ok"), ("edit", "ok")]
    assert app.results[0].subject == "a.py:8-9" and "eight =" in (root / "a.py").read_text()
    assert "there is no `dry_run`" in app.results[2].item.text
    assert "`path` is given twice" in app.results[3].item.text


@pytest.mark.parametrize(
    "cycle",
    [
        [call("edit", path="a.py", old_text="absent", new_text="x")],
        [call("bash", command='echo "1 failed in 0.$RANDOM"s; exit 1'), call("read", path="a.py")],
    ],
)
async def test_a_loop_is_pointed_out_and_then_stopped(root, cycle):
    (root / "a.py").write_text("x = 1\n")
    async with running(root, model := Scripted(*cycle * 50)) as app:
        await app.send("go")
    assert app.last(TurnEnded).outcome == "limit" and "the same calls 6 times" in app.last(TurnEnded).reason
    assert "same calls, same results" in model.texts[-1] and len(model.requests) <= 7 * len(cycle)


async def test_waiting_on_a_job_is_no_loop(root):
    looks = [call("recall", id="j1")] * 8 + [call("bash", command="jobs")] * 8
    async with running(root, model := Scripted(call("bash", command="sleep 60 &"), *looks)) as app:
        await app.send("go")
    assert app.last(TurnEnded).outcome == "done" and "same calls" not in model.texts[-1]


async def test_a_refusal_with_a_reason_stops_the_rest_and_reaches_the_model_at_once(root):
    first, *rest = (call("write", path=f"{number}.py", content="x\n") for number in range(1, 5))
    async with running(root, model := Scripted(sum(rest, first) + call("read", path="1.py")), yes=False) as app:
        await app.send("go", "once", "once", ("refuse", "put them in src/"))
    assert sorted(path.name for path in root.glob("*.py")) == ["1.py", "2.py"]
    assert [result.status for result in app.results] == ["ok", "ok", "refused", "interrupted", "interrupted"]
    assert model.requests[1].messages[-1].text == "put them in src/"


async def test_json_on_one_line_gets_the_room_of_many_lines_and_an_id(root):
    rows = [{"id": number, "name": f"customer {number}"} for number in range(900)]
    (root / "one.json").write_text(json.dumps(rows))
    (root / "many.json").write_text(json.dumps(rows, indent=0))
    script = [call("bash", command="cat one.json"), call("bash", command="cat many.json"), call("recall", id="r1")]
    async with running(root, Scripted(*script)) as app:
        await app.send("go")
    one, many, recalled = (result.item for result in app.results)
    assert one.tokens > many.tokens * 0.8 and "recall r1" in one.text
    assert '"customer 450"' not in one.text and '"customer 450"' in recalled.text
