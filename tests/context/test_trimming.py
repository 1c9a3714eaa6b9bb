from hypothesis import given
from hypothesis import strategies as st

from harness.context.trimming import trim
from harness.llm.tokens import count
from harness.records.marks import MARKER

LINES = st.sampled_from(["", "x" * 3000, "ERROR: disk 7 failed", "test_a PASSED", "<|endoftext|>"]) | st.text(
    max_size=40
)


@given(st.lists(LINES, max_size=300), st.integers(300, 2000), st.booleans())
def test_trimmed_output_is_bounded_and_only_leaves_out(lines, tokens, is_log):
    text = "\n".join(lines * 3)
    trimmed = trim(text, "r1", tokens, count, is_log=is_log)
    assert count(trimmed) <= tokens * 1.3
    rest = iter(text.split("\n"))
    assert all(line in rest for line in trimmed.split("\n") if not MARKER.search(line))


def test_a_rare_error_is_not_hidden_by_a_common_one():
    lines = [f"ERROR retry {n} refused" for n in range(5000)]
    lines[2500] = "fatal: the certificate has expired"
    assert lines[2500] in trim("\n".join(lines), "r1", 400, count, is_log=True)


def test_routine_lines_go_from_a_log_but_not_from_text_that_was_asked_for():
    text = "\n".join([*(f"test_{n} PASSED" for n in range(30)), "value: 41", *["DEBUG tick"] * 9])
    assert trim(text, "r1", 2000, count, is_log=False) == text
    assert "test_15" not in (log := trim(text, "r1", 2000, count, is_log=True))
    assert "value: 41" in log
