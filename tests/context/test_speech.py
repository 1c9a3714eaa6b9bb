import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.context import speech
from harness.context.declarations import declared_pins

PASTES = {
    "log": "".join(f"2027-01-02 10:00:{n:02} WARN pool: do not reuse connection {n}\n" for n in range(40)),
    "bare log": "".join(f"Connection to replica {n} timed out after {n * 3} seconds, retrying\n" for n in range(40)),
    "traceback": "Traceback (most recent call last):\n" + '  File "a.py", line 3, in f\n    return g(x)\n' * 30,
    "code": "".join(f"function step{n}(a) {{\n    // never inline\n    return a + {n};\n}}\n" for n in range(20)),
    "json": "".join(f'{{"id": {n}, "message": "you must not do this"}}\n' for n in range(30)),
}
RULES = [
    "The lockout lasts 15 minutes.",
    "vendor/ is off limits",
    "auth.py:80 must stay as it is",
    "锁定时间是十五分钟",
    "Die Sperre dauert fünfzehn Minuten.",
    "- db/schema.sql",
]


def own(text):
    return "".join(stretch for stretch, is_bulk in speech.stretches(text) if not is_bulk)


@pytest.mark.parametrize("paste", PASTES.values(), ids=PASTES)
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_the_users_lines_are_told_from_a_paste_around_them(paste, gap):
    for rule in RULES:
        message = f"{paste.rstrip()}{gap}{rule}{gap}{paste}"
        assert own(message).strip() == speech.spoken(message) == rule


def test_a_short_paste_stays_but_does_not_speak_for_the_user():
    message = "Why?\n```\nNever run this twice.\n```\n> Do not reply.\nERROR: do not retry"
    assert own(message) == message
    assert speech.spoken(message) == "Why?"


def test_a_numbered_list_of_like_rules_is_the_users():
    message = "".join(f"{n}. Never change table t{n}.\n" for n in range(60))
    assert own(message) == message


@given(st.lists(st.sampled_from([*PASTES.values(), *RULES, "\n", "```", "\r\n", ". "]) | st.text(), max_size=8))
def test_stretches_and_pieces_lose_nothing(parts):
    text = "".join(parts)
    assert "".join(stretch for stretch, _ in speech.stretches(text)) == "".join(speech.pieces(text)) == text
    assert all(isinstance(target, str) for target in declared_pins(f"pin {text}"))


@pytest.mark.parametrize(
    ("message", "typed"),
    [
        ("move them so\nmodels -> db/models\nmail -> out/mail", "mail -> out/mail"),
        ("one more thing\n@api/tax.py keep cents as integers", "keep cents as integers"),
        ("得到的是[\n" + '    {\n      "id": 1\n    },\n' * 60 + "]，为什么没有名字", "为什么没有名字"),
    ],
)
def test_short_lines_that_only_look_like_code_are_the_users(message, typed):
    assert typed in speech.spoken(message)


@pytest.mark.parametrize(
    ("message", "targets"),
    [
        ("Keep a.py and lines 3 to 9 of b.py in context.", ["a.py", "b.py:3-9"]),
        ("Pin the `login` function in auth/views.py", ["auth/views.py:login"]),
        ("请将auth.go第80-120行作为上下文", ["auth.go:80-120"]),
        ("Add auth.go to the context", ["auth.go"]),
        ("Fix lines 3-9 of b.py.", []),
        ("in views.py put the order into the context", []),
        ("pin numpy to 2.1 in requirements.txt", []),
        ("把 config.py 里的端口固定为 80", []),
    ],
)
def test_declared_pins(message, targets):
    assert list(declared_pins(message)) == targets
