import pytest

from harness.context.memory import Memory
from harness.context.topics import opens_task
from harness.records.events import Assembled, Replied, TurnEnded, UserSaid
from harness.records.items import Item
from harness.records.messages import Reply


def after(reply, outcome="done"):
    asked = Item("m1", "message", "", "parse_date in utils.py mishandles leap years.", 9, "")
    answer = Replied(1, "step", Reply(reply), Item("r1", "prose", "", reply, 9, ""))
    return Memory.of([UserSaid(asked, 1), Assembled(9, 9), answer, TurnEnded(outcome)])


@pytest.mark.parametrize(
    ("message", "is_new"),
    [
        ("Yes, go ahead.", False),
        ("Now add a test for that in test_utils.py.", False),
        ("parse_date in utils.py fails for 1900.", False),
        ("Now do step 3 of the plan in grammar.py.", False),
        ("Never edit settings.py by hand.", False),
        ("好的，继续", False),
        ("format_money in utils.py rounds the wrong way.", True),
        ("Write a contributing guide with setup instructions.", True),
        ("New task: tidy up.", True),
        ("给订单页面增加导出报表的功能", True),
    ],
)
def test_after_a_finished_answer(message, is_new):
    assert opens_task(message, after("Leap years work now.")) == is_new


def test_a_reply_to_a_question_or_an_interruption_continues_the_task():
    message = "errors.py has the codes for each failure."
    assert not opens_task(message, after("Where are the codes?"))
    assert not opens_task(message, after("Looking.", "interrupted"))
