from hypothesis import given, settings
from hypothesis import strategies as st

from harness.retrieval.code import syntax

SOURCE = "".join(f'def f{n}(a):\n    if a:\n        return ["é", {n}]\n    return (a, 1)\n\n' for n in range(8))
EDITS = st.tuples(st.integers(0, len(SOURCE)), st.integers(0, 9), st.sampled_from(["", "(", '"', "\n", " ", "# 用\n"]))


@settings(max_examples=200)
@given(st.lists(EDITS, max_size=4))
def test_the_tree_of_an_earlier_edit_changes_no_verdict(edits):
    syntax.new_errors("run.py", "", SOURCE)
    for start, length, text in edits:
        edited = SOURCE[:start] + text + SOURCE[start + length :]
        syntax._latest.pop("fresh.py", None)
        assert syntax.new_errors("run.py", SOURCE, edited) == syntax.new_errors("fresh.py", SOURCE, edited)
