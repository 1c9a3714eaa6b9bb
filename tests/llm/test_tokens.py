from harness.llm.tokens import count


def test_any_text_can_be_counted():
    assert count("") == 0
    assert count("hello world") == 2
    assert count("<|endoftext|> \ud800") > 2
    assert 0 < count(" " * 1_000_000) < 20_000
