from hypothesis import given
from hypothesis import strategies as st

from harness.context.corrections import follow
from harness.context.quotes import quoted, successor
from harness.records.items import Span
from harness.workspace.files.linediff import changed_blocks

OLD = [f"line number {n} of the file" for n in range(1, 41)]


def followed(first, last, new):
    span = follow(Span("a", first, last, "1"), changed_blocks(OLD, new), OLD, new, "2")
    assert 1 <= span.first <= span.last + 1 <= len(new) + 1
    return new[span.first - 1 : span.last]


@given(
    st.integers(1, 40), st.integers(0, 20), st.lists(st.tuples(*[st.integers(0, n) for n in (40, 6, 6)]), max_size=4)
)
def test_a_span_keeps_each_of_its_lines_that_survives_and_gains_no_old_one(first, length, edits):
    last, new = min(first + length, 40), list(OLD)
    for number, (at, removed, added) in enumerate(edits):
        new[at : at + removed] = [f"added {number} {n}" for n in range(added)]
    assert set(followed(first, last, new)) & set(OLD) == set(OLD[first - 1 : last]) & set(new)


def test_a_span_follows_code_that_moved():
    assert followed(3, 8, OLD[8:] + OLD[:8]) == OLD[2:8]


def test_a_quoted_line_is_found_by_its_neighbours_among_lookalikes():
    ((line, place),) = quoted(OLD, [OLD[11]]).items()
    new = ["moved down"] * 5 + OLD[:11] + ["something else entirely"] + OLD[12:]
    assert new[successor(line, place, new)] == "something else entirely"
    assert successor(line, place, ["}"]) is None
