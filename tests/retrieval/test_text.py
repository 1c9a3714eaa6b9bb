import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.retrieval.text import match_any, terms


def finds(query, document):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE t USING fts5(body, tokenize='ascii')")
    db.execute("INSERT INTO t VALUES (?)", [" ".join(terms(document))])
    return bool(db.execute("SELECT 1 FROM t WHERE t MATCH ?", [match_any(terms(query))]).fetchall())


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
def test_any_text_is_a_valid_query_that_finds_itself(text):
    assert finds(text, text) == bool(terms(text))
