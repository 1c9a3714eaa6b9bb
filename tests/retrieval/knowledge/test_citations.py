import pytest

from harness.config import Settings
from harness.retrieval.knowledge.base import Knowledge
from harness.retrieval.knowledge.citations import Trace, trace
from tests.retrieval.knowledge.helpers import HANDBOOK, holding


@pytest.mark.parametrize(
    "answer", ["Blue [k1] and red [k2].", "Both [k1, k2]", "Both ([k1][k2])", "蓝色[k1]，红色【k2】"]
)
def test_citations_are_found(answer):
    assert trace(answer, {"k1", "k2", "k3"}, "") == Trace(("k1", "k2"))


@pytest.mark.parametrize(
    "answer",
    ["table[k1]", "f(x)[k1] a[0][k1]", "keys = [k1, k2]", "`[k1]`", "```\n[k1]\n```", "[k1](http://a)", "t[k1][k2]"],
)
def test_code_is_no_citation(answer):
    assert trace(answer, {"k9"}, "") == Trace()


def test_an_unfounded_citation_is_corrected():
    result = trace("Blue [k1], as [k7] says.", {"k1"}, "")
    assert (result.cited, result.unfounded) == (("k1",), ("k7",))
    assert "cites [k7], which you were never given" in result.correction


def test_the_format_check_belongs_to_the_collection(root):
    knowledge = holding(root, HANDBOOK)
    knowledge.collection.ledger.change(pattern=r"#[0-9a-f]{6}\b")
    assert "#[0-9a-f]{6}" in knowledge.trace("It is #1677f [k1]", {"k1"}).correction
    assert not knowledge.trace("It is #1677ff [k1]", {"k1"}).correction
    assert not knowledge.trace("Hello.", set()).correction


def test_a_project_with_no_knowledge_is_never_corrected(root):
    assert Knowledge(root, Settings()).trace("The rates are [k1, k2].", set()) == Trace()
