import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.retrieval.text import terms


def finds(query, document):
    return not set(terms(query)).isdisjoint(terms(document))


@pytest.mark.parametrize(
    ("query", "document"),
    [
        ("user", "getUserName"),
        ("username", "user_name"),
        ("server", "HTTPServer"),
        ("登录", "处理用户登录请求"),
        ("cafe", "Café"),
        ("STRASSE", "straße"),
        ("token", "ｔｏｋｅｎ"),
        ("retried", "retries"),
        ("привет", "ПРИВЕТ"),
        ("foo.py C++ what's", "foo"),
    ],
)
def test_spellings_of_a_word_meet(query, document):
    assert finds(query, document)


def test_stop_words_find_nothing():
    assert not finds("what is the", "what is the point")


@given(st.text())
def test_a_term_is_one_token_to_fts5(text):
    assert all(re.fullmatch(r"(?:[a-z0-9]|[^\x00-\x7f])+", term) for term in terms(text))
