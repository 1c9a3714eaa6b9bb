import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.workspace.checkpoints.merging import merge


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        (b"a\nb\n", b"A\nb\n", b"a\nB\n", b"A\nB\n"),
        (b"a\r\n\xe9\r\nc", b"A\r\n\xe9\r\nc", b"a\r\n\xe9\r\nC", b"A\r\n\xe9\r\nC"),
        (b"a\nb\n", b"a\nb\nc\n", b"a\nB", b"a\nB\nc\n"),
        (b"a\nb\nc\n", b"A\nb\nC\n", b"A\nb\nc\n", b"A\nb\nC\n"),
        (b"a\nb\n", b"a\nx\n", b"a\ny\n", None),
        (b"a\nb\n", b"a\nx\nb\n", b"a\ny\nb\n", None),
        (b"a\nb\nc\n", b"a\nx\nb\nc\n", b"c\n", None),
        (b"a\n\0\nb\n", b"A\n\0\nb\n", b"a\n\0\nB\n", None),
    ],
)
def test_merging(base, ours, theirs, merged):
    assert merge(base, ours, theirs) == merge(base, theirs, ours) == merged


LINES = st.lists(st.sampled_from([b"a\n", b"b\n", b"\n", b"mine\n"]), max_size=8).map(b"".join)


@given(LINES, LINES, LINES)
def test_a_merge_keeps_every_line_that_we_added(base, ours, theirs):
    base = base.replace(b"mine\n", b"")
    merged = merge(base, ours, theirs)
    assert merged is None or merged.count(b"mine") >= ours.count(b"mine")
    assert merge(base, ours, base) == ours
