"""A write never buries what the model has not seen, and a read says how a file is saved."""

import pytest

from tests.support.driver import Scripted, numbered, running
from tests.support.providers import call, say

pytestmark = pytest.mark.usefixtures("no_indexer")

TEXT = numbered("auth", 30) + "\nend\n"
READ = call("read", path="auth.py")
WRITE = call("write", path="auth.py", content="x = 1\n")
EDIT = call("edit", path="auth.py", old_text="auth_15 =", new_text="fifteen =")


def bash(command):
    return call("bash", command=command)


@pytest.fixture
def module(root):
    path = root / "auth.py"
    path.write_text(TEXT)
    return path


@pytest.mark.parametrize(
    "script",
    [
        [WRITE],
        [READ + WRITE],
        [EDIT, WRITE],
        [bash("head -20 auth.py"), WRITE],
        [bash("grep auth_1 auth.py"), WRITE],
        [bash("cat auth.py > /dev/null"), WRITE],
        [WRITE, WRITE],
    ],
    ids=["at once", "beside the read", "after a blind edit", "head", "grep", "no output", "again"],
)
async def test_a_write_over_a_file_never_seen_is_refused(root, module, script):
    async with running(root, Scripted(*script)) as app:
        await app.send("Go.")
    assert "Read it first" in app.results[-1].item.text
    assert "auth_30" in module.read_text()


@pytest.mark.parametrize(
    ("message", "script"),
    [
        ("Go.", [READ]),
        ("Go.", [call("read", path="auth.py", limit=5)]),
        ("Go.", [READ, EDIT]),
        ("Go.", [READ, call("write", path="auth.py", content="y = 2\n")]),
        ("Go.", [bash("cat auth.py")]),
        ("Go.", [bash("cat -n *.py")]),
        ("Go.", [bash("cat auth.py"), bash("chmod +x auth.py")]),
        ("Go.", [bash("cat auth.py"), EDIT]),
        ("Go.", [bash("head -20 auth.py"), bash("tail -n +21 auth.py")]),
        ("Go.", [bash("cat > auth.py <<'END'\ny = 2\nEND")]),
        ("Go.", [bash(": > auth.py")]),
        ("Look at @auth.py.", []),
        ("Use auth.py as context for this task.", []),
    ],
)
async def test_what_was_seen_may_be_written_over_even_after_it_left(root, module, message, script):
    async with running(root, Scripted(*script, say("Seen."))) as app:
        for line in (message, "/unpin auth.py", "/task Tidy the changelog", "/repack"):
            await app.send(line)
    async with running(root, Scripted(WRITE), latest=True) as app:
        await app.send("Now replace it.")
    assert module.read_text() == "x = 1\n"


@pytest.mark.parametrize("saved", [TEXT + "y\n", TEXT.partition("\n")[2]], ids=["added", "removed"])
async def test_output_does_not_count_once_the_file_has_changed(root, module, saved):
    def save_then_write(_):
        module.write_text(saved)
        return WRITE

    async with running(root, Scripted(bash("cat auth.py"), save_then_write)) as app:
        await app.send("Go.")
    assert module.read_text() == saved


async def test_neither_tool_puts_a_stand_in_for_code(root, module):
    write = call("write", path="auth.py", content="auth_1 = 0\n# ... rest unchanged ...\n")
    edit = call("edit", path="auth.py", old_text=numbered("auth", 9), new_text="// … existing code …\n")
    async with running(root, Scripted(READ, write, edit)) as app:
        await app.send("Go.")
    assert ["stands for" in result.item.text for result in app.results] == [False, True, True]
    assert module.read_text() == TEXT


@pytest.mark.parametrize(
    ("data", "heading"),
    [
        ("é\nb\n".encode(), ""),
        (b"a\r\nb\r\n", " (CRLF line endings)"),
        (b"a\rb\r", " (CR line endings)"),
        (b"a\r\nb\n", " (mixed LF and CRLF line endings)"),
        ("a\nb\n".encode("utf-16"), " (encoding utf-16-le)"),
        ("# café\r\nb\r\n".encode("cp1252"), " (encoding guessed as cp1252; CRLF line endings)"),
    ],
)
async def test_a_read_says_how_the_file_is_saved(root, module, data, heading):
    module.write_bytes(data)
    async with running(root, Scripted(READ)) as app:
        await app.send("Go.")
    assert app.results[0].item.text.partition("\n")[0] == f"auth.py:1-2 of 2{heading}"


async def test_a_read_names_a_stray_byte(root, module):
    module.write_bytes("# größe\n".encode() + b"# caf\xe9\n")
    async with running(root, Scripted(READ)) as app:
        await app.send("Go.")
    assert "UTF-8 with a stray byte at line 2" in app.results[0].item.text


async def test_a_call_names_the_encoding_and_the_endings(root, module):
    module.write_bytes("# café\r\nx = 1\r\n".encode("cp1252"))
    edit = call("edit", path="auth.py", old_text="x", new_text="größe", encoding="cp1252")
    write = call("write", path="auth.py", content="# café\ngröße = 1\n", line_endings="LF")
    async with running(root, Scripted(READ, edit, write)) as app:
        await app.send("Go.")
    assert module.read_bytes() == "# café\ngröße = 1\n".encode("cp1252")
