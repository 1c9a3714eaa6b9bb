import json
import os
import subprocess
import sys

import pytest

from harness.cli.main import dispatch
from harness.errors import HarnessError
from tests.retrieval.code.shop import SHOP, write


@pytest.fixture
def search(root, capsys):
    write(root, SHOP)

    def run(*words):
        assert dispatch(["search", *words]) == 0
        return capsys.readouterr().out

    return run


def test_json_lists_the_best_files(search):
    (hit,) = json.loads(search("invoice total tax", "--json"))
    assert hit["path"] == "shop/invoice.py" and hit["score"] >= 0.82
    assert len(json.loads(search("invoice total tax", "--json", "--all", "--limit", "2"))) == 2


def test_small_talk_finds_nothing_but_a_word_of_it_can_be_looked_up(search):
    assert json.loads(search("Thanks, go ahead", "--json")) == []
    assert "def retry(self)" in search("retry")


def test_explain_and_symbol_look_ups(search):
    assert "text +" in search("invoice", "--explain")
    assert search("reserve", "--definitions") == "shop/stock.py:1-4  def reserve(item)\n"
    assert search("Denied", "--callers") == "shop/auth/login.py:7  def log_in(account, password)\n"


def test_file_names_cannot_drive_the_terminal(search, root):
    write(root, {"zebra\x1b[2J.py": "zebra = 1"})
    assert "zebra" in (output := search("zebra")) and "\x1b" not in output


@pytest.mark.parametrize("layout", ["\ufeff%s\r\n\r\n%s\r\n", "%s\r%s", "[\n  %s,\n  %s\n]"])
def test_a_file_of_queries(search, tmp_path, layout):
    file = tmp_path / "queries.jsonl"
    file.write_text(layout % ('{"id": 1, "query": "reserve"}', '{"id": "b", "query": ""}'))
    answers = [json.loads(line) for line in search("--queries", str(file)).splitlines()]
    assert answers == [{"id": 1, "paths": ["shop/stock.py"]}, {"id": "b", "paths": []}]
    file.write_text('{"id": 1, "query": "x"}\n{"id": 2}\n')
    with pytest.raises(HarnessError, match="line 2"):
        search("--queries", str(file))


def test_a_huge_file_of_queries_is_refused(search, tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(20 << 30)
    with pytest.raises(HarnessError, match="too large"):
        search("--queries", file.name)


def test_indexing_offline_says_that_search_is_lexical(root):
    write(root, SHOP)
    command = [sys.executable, "-c", "from harness.cli.main import main; main()", "index"]
    done = subprocess.run(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}, capture_output=True, text=True, check=True)
    assert done.stdout == f"{len(SHOP)} files, lexical\n" and "could not be downloaded" in done.stderr
