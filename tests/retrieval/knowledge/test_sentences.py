from hypothesis import given
from hypothesis import strategies as st

from harness.retrieval.knowledge.sentences import PASSAGE_LENGTH, passages, sentences

WORDS = st.sampled_from(["#1677ff", "3.5", "word", "End.", "e.g.", "a,", "\n", "\n\n", "- item", "x" * 90])
TEXTS = st.lists(WORDS, max_size=60).map(" ".join)


@given(st.text() | TEXTS, st.integers(1, 200))
def test_sentences_join_to_the_text(text, longest):
    assert "".join(sentences(text, longest)) == text


@given(TEXTS, st.integers(1, 200))
def test_no_word_is_cut(text, longest):
    assert [word for piece in sentences(text, longest) for word in piece.split()] == text.split()


@given(TEXTS, st.integers(1, 30))
def test_passages_lose_nothing_and_know_their_line(part, times):
    text = " ".join([part] * times)
    found = list(passages(text))
    assert [word for _, body in found for word in body.split()] == text.split()
    assert all(len(body) <= PASSAGE_LENGTH and body.split()[0] in text.split("\n")[line] for line, body in found)


def test_a_wrapped_sentence_stays_whole():
    text = "Whatever the designer may say, you must never\nuse red, e.g. for links. Fine.\n- one\n- two。三"
    assert sentences(text, 200) == [
        "Whatever the designer may say, you must never\nuse red, e.g. for links. ",
        "Fine.\n",
        "- one\n",
        "- two。",
        "三",
    ]
