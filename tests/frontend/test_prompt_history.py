from harness.frontend.prompt_history import PromptHistory


def test_history_is_private_shared_and_free_of_repeats(root):
    one, other = PromptHistory(root), PromptHistory(root)
    assert one.load() == []
    for history, text in [(one, "a"), (other, "two\nlines 中"), (one, "  "), (other, "a")]:
        history.add(text)
    assert one.load() == ["two\nlines 中", "a"]
    assert one.path.stat().st_mode & 0o077 == 0


def test_a_torn_line_costs_only_itself(root):
    history = PromptHistory(root)
    history.add("before")
    with history.path.open("ab") as file:
        file.write(b'\n"cut sh\xe4')
    history.add("after \ud800")
    assert history.load() == ["before", "after \ufffd"]
