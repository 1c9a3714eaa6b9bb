from hypothesis import given
from hypothesis import strategies as st

from harness.plain.transcript import Transcript
from harness.records.events import Failed, Replied
from harness.records.messages import Reply
from harness.session.protocol import Delta

CODE = "text = 'A sentence. ' " * 10
REPLY = f"{'One sentence of a paragraph. ' * 9}\n\n```py\n{CODE}\n```\nA [/b] \x1b[31mend"


def written(events):
    lines = []
    transcript = Transcript(lambda text, style: lines.append(text))
    for event in events:
        transcript.show(event)
    return lines


@given(st.integers(1, 400))
def test_a_reply_is_written_once_however_it_is_cut(size):
    deltas = [Delta("text", REPLY[start : start + size]) for start in range(0, len(REPLY), size)]
    lines = written([*deltas, Replied(1, "step", Reply(REPLY))])
    assert " ".join(lines).split() == REPLY.replace("\x1b[31m", "").split()
    assert CODE in lines


def test_a_broken_reply_is_marked_and_a_summary_is_not_shown():
    lines = written([Delta("text", "Half"), Failed(1, "reset"), Replied(2, "summary", Reply("{}"))])
    assert lines == ["Half", "(That reply broke off, and does not count.)"]
