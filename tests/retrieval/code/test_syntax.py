from harness.retrieval.code.syntax import new_errors

SOUND = "def first(a):\n    return a\n"
BROKEN = "def second(:\n    return 1\n"


def test_an_error_that_a_change_brings_in_is_reported_with_its_line():
    assert [line for line, _ in new_errors("run.py", SOUND, SOUND + BROKEN)] == [3]


def test_an_error_that_was_there_before_does_not_count():
    assert new_errors("run.py", BROKEN, SOUND + BROKEN) == []
