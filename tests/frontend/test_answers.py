import pytest

from harness.frontend.answers import typed_answer
from harness.session.protocol import Answer
from tests.tui.fake import QUESTION


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        (" Y ", Answer(1, "yes")),
        ("Yes.", Answer(1, "yes")),
        ("n use Redis", Answer(1, "no", "use Redis")),
        ("n,\nuse Redis", Answer(1, "no", "use Redis")),
        ("no tests, please", Answer(1, "no", "no tests, please")),
        ("yes but wait", None),
        ("a test is missing", None),
        (" ", None),
    ],
)
def test_only_a_choice_of_its_own_answers_a_question(line, answer):
    assert typed_answer(QUESTION, line) == answer
