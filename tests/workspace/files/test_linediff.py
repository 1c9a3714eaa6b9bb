import difflib

from hypothesis import given, settings
from hypothesis import strategies as st

from harness.workspace.files import linediff
from harness.workspace.files.linediff import changed_blocks, unified

LINES = st.lists(st.sampled_from("abcde"), max_size=40)


@settings(max_examples=300)
@given(LINES, LINES, st.sampled_from([4, 8, 4000]))
def test_the_blocks_turn_old_into_new(monkeypatch, old, new, window):
    monkeypatch.setattr(linediff, "WINDOW", window)
    result = list(old)
    for block in reversed(changed_blocks(old, new)):
        result[block.old_start : block.old_end] = new[block.new_start : block.new_end]
    assert result == new


def test_the_format_is_a_unified_diff():
    old = [f"{number}\n" for number in range(30)]
    new = [*old[:2], "x\n", *old[3:20], "y\n", *old[20:]]
    assert unified("".join(old), "".join(new), "f") == ("".join(difflib.unified_diff(old, new, "f", "f")), 2, 1)
    assert unified("a\n", "a", "f").text.endswith("-a\n+a\n\\ No newline at end of file\n")


def test_a_large_diff_is_cut_but_counted_whole():
    old = "".join(f"{number}\n" for number in range(30_000))
    diff = unified(old, old.replace("7\n", "7!\n"), "f")
    assert (diff.added, diff.removed, diff.text.count("\n")) == (3000, 3000, 403)
