import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.frontend.completion import Completer, Names
from harness.session.protocol import CommandInfo

FILES = ["auth/login.py", "auth/errors.py", "docs/blog/index.md", "my notes.txt", "tests/test_login.py", "build/x.o"]


class Project:
    def __init__(self, root):
        self.root = root

    def commands(self):
        return [CommandInfo(name, "", "") for name in ("unpin", "pin", "repack")]

    async def symbol_names(self, fragment, limit):
        return [name for name in ["LoginForm"] if fragment.lower() in name.lower()]


@pytest.fixture
def completed(root):
    for name in FILES:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    (root / ".gitignore").write_text("build/")
    completer = Completer(Project(root), [CommandInfo("inspect", "", "")])

    async def complete(text):
        return [text[: each.start] + each.insert for each in await completer.complete(text)]

    return complete


async def test_commands(completed):
    assert await completed("/pi") == ["/pin ", "/unpin "]
    assert await completed("/ins") == ["/inspect "]
    assert await completed("/usr/b") == await completed("see /pi") == []


async def test_files_come_before_symbols_and_loose_matches(completed):
    assert await completed("fix @login") == [
        "fix @auth/login.py ",
        "fix @tests/test_login.py ",
        "fix @LoginForm ",
        "fix @docs/blog/index.md ",
    ]
    assert await completed("看@aerr") == ["看@auth/errors.py "]


async def test_folders_stay_open(completed):
    assert (await completed("@au"))[0] == "@auth/"
    assert (await completed("@auth/"))[:2] == ["@auth/login.py ", "@auth/errors.py "]


async def test_spaces_are_quoted(completed):
    assert await completed("@notes") == await completed('@"my n') == ['@"my notes.txt" ']
    assert await completed("/pin notes") == ['/pin "my notes.txt" ']


async def test_nothing_for_addresses_or_ignored_files(completed):
    assert await completed("ann@log") == await completed("@x.o") == await completed("@login ") == []


@given(st.lists(st.text("ab/]^\\-", min_size=1, max_size=6), unique=True), st.lists(st.text("ab/]^\\-", max_size=3)))
def test_every_name_with_the_letters_in_order_is_found_whatever_came_before(names, fragments):
    index = Names(names)
    for fragment in fragments:
        expected = {name for name in names if (rest := iter(name)) and all(letter in rest for letter in fragment)}
        assert set(index.best(fragment, 1000)) == expected
