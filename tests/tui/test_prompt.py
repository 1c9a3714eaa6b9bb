import contextlib

import pytest

from harness.frontend.prompt_history import PromptHistory
from harness.session.protocol import Answer, Draft, Interrupt, Question, Settled, Submit
from harness.tui.prompt import approval
from harness.tui.prompt.pastes import Pastes
from tests.tui import fake
from tests.tui.driving import driving
from tests.tui.fake import FakeEngine


async def test_keys_in_one_burst_keep_their_order(root):
    async with driving(FakeEngine(root)) as user:
        await user.press(*"ab", "backspace", *"c", "ctrl+j", *"锁定\\", "enter", "d", "enter", *"next")
        assert (user.submitted, user.draft) == (["ac\n锁定\nd"], "next")


async def test_undo_brings_back_a_cleared_draft_and_takes_a_tall_one_away(root):
    async with driving(FakeEngine(root)) as user:
        await user.press("a", "ctrl+c", "ctrl+underscore")
        assert user.draft == "a"
        user.app.engine.emit(Draft("line\n" * 70))
        await user.sees("line")
        await user.press("ctrl+underscore")
        assert user.draft == "a"


async def test_a_short_paste_is_one_draft_and_a_long_one_folds(root):
    log = "".join(f"line {number}\n" for number in range(200))
    async with driving(FakeEngine(root)) as user:
        await user.paste("one\r\ntwo\rthree ")
        await user.paste(log)
        await user.paste("x" * 5000)
        await user.press("backspace")
        assert (user.submitted, user.draft) == ([], "one\ntwo\nthree [paste #1, 200 lines]")
        await user.press("enter")
        assert user.submitted == [f"one\ntwo\nthree {log}"]


@pytest.mark.parametrize("dropped", ["{}/a b.png", "'{}/a b.png' ", r"{}/a\ b.png", "file://{}/a%20b.png"])
def test_a_dropped_image_becomes_a_mention(root, dropped):
    assert Pastes().take(dropped.format(root)) == dropped.format(root)
    (root / "a b.png").touch()
    assert Pastes().take(dropped.format(root)) == f'@"{root}/a b.png" '


async def test_steering_queueing_and_interrupting(root):
    engine = FakeEngine(root)
    async with driving(engine) as user:
        engine.emit(fake.status(busy=True))
        await user.sees("steer")
        await user.press(*"now", "enter", *"later", "tab", "escape", *"more")
        assert engine.operations == [Submit("now"), Submit("later", queue=True), Interrupt()]
        engine.emit(Draft("later"))
        await user.until(lambda: user.draft == "later\nmore")


async def test_completion_of_commands_and_files(root):
    (root / "login.py").touch()
    async with driving(FakeEngine(root)) as user:
        await user.press(*"/udo")
        await user.sees("Undo the last turn")
        await user.press("enter", "enter", *"see @lgn")
        await user.sees("login.py")
        await user.press("tab", "enter", *"/undo")
        await user.sees("Undo the last turn")
        await user.press("enter")
        assert user.submitted == ["/undo ", "see @login.py ", "/undo"]


async def test_the_completions_wrap_round_and_take_a_click(root):
    for name in ("[b]a.py", "login.py"):
        (root / name).touch()
    async with driving(FakeEngine(root)) as user:
        await user.press("@")
        await user.sees("› [b]a.py")
        await user.press("up")
        await user.sees("› login.py")
        await user.press("down")
        await user.sees("› [b]a.py")
        await user.click("login.py")
        await user.until(lambda: user.draft == "@login.py ")
        await user.loses("[b]a.py")


async def test_history_is_recalled_searched_and_stored_without_secrets(root, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "k9Xw2pLq7Zr4Tn8v")
    for text in ("fix the login", "run the tests"):
        PromptHistory(root).add(text)
    async with driving(FakeEngine(root)) as user:
        await user.press(*"unsent", "up", "up")
        assert user.draft == "fix the login"
        await user.press("down", "down")
        assert user.draft == "unsent"
        await user.press("ctrl+c", "ctrl+r")
        await user.sees("Earlier prompts")
        await user.send("login")
        await user.until(lambda: user.draft == "fix the login")
        await user.send(" with k9Xw2pLq7Zr4Tn8v")
        await user.until(lambda: len(PromptHistory(root).load()) == 3)
        assert "k9Xw2" not in PromptHistory(root).path.read_text()


@pytest.mark.parametrize(("editor", "draft"), [("printf ' and more\\n' >>", "text and more"), ("false", "text")])
async def test_the_outside_editor(root, monkeypatch, editor, draft):
    monkeypatch.setenv("VISUAL", editor)
    async with driving(FakeEngine(root)) as user:
        monkeypatch.setattr(user.app, "suspend", contextlib.nullcontext)
        await user.press(*"text", "ctrl+g")
        await user.until(lambda: user.draft != "text" or "status 1" in user.text)
        assert user.draft == draft


async def test_typing_in_progress_never_answers_a_question(root, monkeypatch):
    monkeypatch.setattr(approval, "SETTLE_SECONDS", 600)
    engine = FakeEngine(root)
    async with driving(engine) as user:
        await user.press("y")
        engine.emit(fake.QUESTION)
        await user.sees("raise AccountLocked", "the question waits")
        await user.press("enter", "enter", *"a test is missing", "enter", "enter", *"yes but wait", "enter")
        assert engine.operations == [Submit("y"), Submit("a test is missing"), Submit("yes but wait")]
        engine.emit(Settled(1))
        await user.loses("raise AccountLocked")


async def test_each_way_to_answer(root, monkeypatch):
    monkeypatch.setattr(approval, "SETTLE_SECONDS", 0)
    engine = FakeEngine(root)
    ways = [
        (["enter"], Answer(1, "yes")),
        (["down", "enter"], Answer(1, "always")),
        ([*"a", "enter"], Answer(1, "always")),
        ([*"n use Redis", "enter"], Answer(1, "no", "use Redis")),
        ([*"no tests here", "enter"], Answer(1, "no", "no tests here")),
        (["escape"], Answer(1, "no")),
    ]
    async with driving(engine) as user:
        for keys, answer in ways:
            engine.emit(fake.QUESTION)
            await user.sees("confirms")
            await user.press(*keys)
            assert (engine.operations[-1], user.draft) == (answer, "")
            await user.loses("confirms")
        engine.emit(fake.QUESTION)
        await user.click("Yes, and allow")
        await user.until(lambda: engine.operations[-1] == Answer(1, "always"))


async def test_a_long_question_says_that_there_is_more_and_scrolls(root):
    engine = FakeEngine(root)
    async with driving(engine, (80, 24)) as user:
        engine.emit(Question(1, "Run?", "\n" * 25 + "rm -r build", "bash", fake.CHOICES))
        await user.sees("↓ more", "No", "Ask anything")
        await user.press(*["pagedown"] * 5)
        await user.sees("rm -r build")
        await user.loses("↓ more")
