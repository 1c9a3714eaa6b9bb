import pytest

from harness.records import output


@pytest.mark.parametrize(
    ("command", "printed", "is_test_run"),
    [
        ("cd api && FAST=1 .venv/bin/pytest -q", "", True),
        ("python -m unittest discover", "", True),
        ("npm test", "", True),
        ("./ci.sh", "ok  \texample.com/shop\t0.2s", True),
        ("make", "Tests: 4 passed, 4 total", True),
        ("test -f a.py && rm a.py", "", False),
        ("git add tests/test_cart.py", "", False),
        ("mkdir tests", "", False),
    ],
)
def test_a_test_run_is_known_by_its_command_or_its_tally(command, printed, is_test_run):
    assert output.ran_tests(command, printed) == is_test_run


def test_a_script_before_the_tests_is_no_part_of_how_they_ran():
    assert output.testing_part("python - <<EOF\nedit()\nEOF\npytest -x | tail") == "pytest -x | tail"


@pytest.mark.parametrize("line", ["It returns a 400 error.", "Retry on 503 errors.", "Locks after 3 failed attempts"])
def test_prose_is_no_error(line):
    assert not output.is_error_line(line)


@pytest.mark.parametrize("line", ["Found 412 errors.", "1 error generated.", "2 failed, 3 passed", "  3 failing"])
def test_a_tally_of_errors_is_one(line):
    assert output.is_error_line(line)
