import json
import subprocess
import sys

import pytest

from harness.cli.main import dispatch
from harness.errors import HarnessError
from tests.retrieval.knowledge.helpers import HANDBOOK, SAMPLES, records, write


@pytest.fixture
def kb(root, capsys):
    def run(*words, status=0):
        assert dispatch(["kb", *map(str, words)]) == status
        out, err = capsys.readouterr()
        return err if status else out

    return run


def test_add_search_list_show_and_remove(kb, root):
    assert kb("add", SAMPLES).startswith("5 read, 0 unchanged")
    assert kb("add", SAMPLES).startswith("0 read, 5 unchanged")
    best = json.loads(kb("search", "rate", "limits", "--json"))[0]
    assert best["title"] == "Rate limits" and "600 requests" in best["snippet"]
    assert best["snippet"] in kb("show", best["id"]) and "MATCH" in kb("search", "limits", "--debug")
    assert f"16  {HANDBOOK}" in kb("list") and f"rate limits  -> {best['id']}" in kb("log")
    kb("remove", HANDBOOK)
    assert json.loads(kb("search", "rate limits", "--json")) == []
    kb("remove", "--all")
    assert "no knowledge yet" in kb("search", "colour", status=1)
    assert HANDBOOK.exists() and not list(root.iterdir())


def test_one_bad_file_does_not_stop_the_others(kb, root):
    write(root / "bad.jsonl", "{")
    assert "bad.jsonl: line 1" in kb("add", "bad.jsonl", status=1)
    assert "none added" in kb("list")
    assert "bad.jsonl: line 1" in kb("add", "bad.jsonl", HANDBOOK, status=1)
    assert [source["source"] for source in json.loads(kb("list", "--json"))] == [str(HANDBOOK)]


def test_escape_codes_do_not_reach_the_terminal(kb, root):
    kb("add", write(root / "a.md", "# Apples\n\x1b[2JRed."))
    assert kb("search", "apples").endswith("\nRed.\n")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["add", "nowhere.md"], "nowhere.md does not exist"),
        (["remove", "other.md"], "not in the collection"),
        (["set", "--weights", "1,nan,2"], "three numbers"),
        (["set", "--pattern", "("], "not a regular expression"),
        (["set", "--pattern", "a{99999999999999}"], "not a regular expression"),
        (["set", "--pattern", "caf\udce9"], "not UTF-8"),
        (["add", ".", "--tag", "caf\udce9"], "not UTF-8"),
        (["mark", "k2", "useful"], "no logged query found k2"),
        (["show", "k99"], "no passage k99"),
        (["tune"], "no passage is marked"),
    ],
)
def test_mistakes_are_named(kb, words, cause):
    kb("add", HANDBOOK)
    with pytest.raises(HarnessError, match=cause):
        kb(*words)


def test_tune_learns_from_marks_or_labels(kb, root):
    kb("add", records(root / "a.jsonl", [("Cache", "Something else."), ("Storage", "The cache is a cache.")]))
    assert kb("search", "cache").startswith("[k1]")
    kb("mark", "k2", "useful")
    labels = write(root / "labels.jsonl", '{"query": "cache", "useful": ["Storage"]}')
    table = [line.split() for line in kb("tune", "--weights", "1,2,1").splitlines()]
    assert table[2:4] == [["current", "10,1,5", "0.500", "0", "0"], ["given", "1,2,1", "1.000", "1", "0"]]
    assert "now apply" in kb("tune", "--labels", labels, "--apply")
    assert kb("search", "cache").startswith("[k2]") and "No weights did better" in kb("tune")


def test_search_loads_no_heavy_library(kb):
    kb("add", HANDBOOK)
    code = (
        "import sys; from harness.cli.main import dispatch; dispatch(['kb', 'search', 'colour']); print(*sys.modules)"
    )
    words = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "[k1]" in words and not {"tiktoken", "litellm", "numpy", "mcp", "bs4", "asyncio"} & set(words)
