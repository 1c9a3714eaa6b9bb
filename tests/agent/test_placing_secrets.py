"""Putting a masked value in a file, being told of masks, and saying that a value is no secret."""

import base64
import random

import pytest

from harness.records.events import Told
from harness.secrets import MASK
from harness.session.protocol import Notice, Page, Question
from tests.support.driver import Scripted, running, text_of
from tests.support.providers import call, say

pytestmark = pytest.mark.usefixtures("no_indexer")
NOISE = base64.b64encode(random.Random(3).randbytes(90), b"Az").decode()
KEY = "sk_test_" + NOISE[:24]
JWT = f"eyJ{NOISE[:17]}.eyJ{NOISE[:30]}.{NOISE[:43]}"
PASSWORD = NOISE[50:66]
AUTO = {"permissions": {"mode": "auto"}}


def write_mask(path, line="KEY={}\n"):
    return lambda request: call("write", path=path, content=line.format(MASK.findall(text_of(request))[-1]))


def statuses(app):
    return [result.status for result in app.results]


@pytest.mark.parametrize("settings", [{}, AUTO])
@pytest.mark.parametrize("answer", ["once", "refuse"])
async def test_a_typed_key_is_placed_after_one_question(root, settings, answer):
    model = Scripted(write_mask(".env"))
    async with running(root, model, settings, yes=False) as app:
        await app.send(f"Put my test key {KEY} in .env", answer)
    [question] = app.all(Question)
    assert "turn its mask into the value" in model.texts[0]
    assert "real value" in question.title
    assert KEY not in "".join(model.texts) + str(app.seen)
    assert (root / ".env").exists() == (answer == "once")
    assert answer == "refuse" or (root / ".env").read_text() == f"KEY={KEY}\n"


@pytest.mark.parametrize("yes", [True, False])
@pytest.mark.parametrize(("path", "status"), [(".env", "ok"), ("README.md", "refused"), (".env.example", "refused")])
async def test_with_nobody_there_a_typed_key_goes_only_where_it_was_asked(root, yes, path, status):
    async with running(root, Scripted(write_mask(path)), AUTO, yes=yes, unattended=True) as app:
        await app.send(f"Put my test key {KEY} in .env.")
    assert statuses(app) == [status]


@pytest.mark.parametrize(("launch", "questions"), [({"yes": False}, 1), ({"unattended": True}, 0)])
async def test_a_fixture_moves_even_when_it_is_removed_first(root, launch, questions):
    (root / "test_a.py").write_text(f"import os\nTOKEN = '{JWT}'\n")
    model = Scripted(
        call("read", path="test_a.py"),
        call("write", path="test_a.py", content="import os\n"),
        write_mask("fixtures.py", "TOKEN = '{}'\n"),
        call("edit", path="fixtures.py", old_text="TOKEN", new_text="JWT"),
    )
    async with running(root, model, AUTO, **launch) as app:
        await app.send("Move the token to the fixtures", "once")
    assert (root / "fixtures.py").read_text() == f"JWT = '{JWT}'\n"
    assert len(app.all(Question)) == questions
    assert JWT not in "".join(model.texts)


@pytest.mark.parametrize(
    ("source", "target", "status"),
    [
        (".env", "notes.md", "refused"),
        (".env", ".env.test", "refused"),
        ("compose.yml", "notes.md", "refused"),
        ("compose.yml", ".env", "ok"),
    ],
)
async def test_yes_does_not_spread_the_projects_secrets(root, source, target, status):
    (root / source).write_text(f"DB_PASSWORD={PASSWORD}\n")
    async with running(root, Scripted(call("read", path=source), write_mask(target)), unattended=True) as app:
        await app.send("go")
    assert statuses(app) == ["ok", status]


async def test_a_person_can_allow_a_copy_from_a_file_of_secrets(root):
    (root / ".env").write_text(f"DB_PASSWORD={PASSWORD}\n")
    async with running(root, Scripted(call("read", path=".env"), write_mask(".env.test"))) as app:
        await app.send("go", "once")
    assert len(app.all(Question)) == 1
    assert PASSWORD in (root / ".env.test").read_text()


async def test_a_password_that_the_model_makes_up_needs_no_question(root):
    text = f"DB_PASSWORD={PASSWORD}\n"
    model = Scripted(call("write", path=".env", content=text), write_mask("compose.yml", "DB_PASSWORD={}\n"))
    async with running(root, model, AUTO, yes=False, unattended=True) as app:
        await app.send("go")
    assert (root / ".env").read_text() == (root / "compose.yml").read_text() == text


async def test_no_folder_is_named_after_a_mask(root):
    def write_there(request):
        return call("write", path=f"{MASK.findall(text_of(request))[-1]}/a.py", content="x = 1\n")

    async with running(root, Scripted(write_there)) as app:
        await app.send(f"Use {KEY}")
    assert statuses(app) == ["refused"]
    assert not list(root.glob("*/a.py"))


async def test_the_user_is_told_once_and_can_say_that_it_is_no_secret(root):
    (root / ".env").write_text("DB_PASSWORD=swordfish\n")
    read, show = call("read", path=".env"), call("bash", command="cat .env")
    model = Scripted(read, show, say("Done."), read)
    async with running(root, model) as app:
        await app.send("go")
        [told] = [event.text for event in app.all(Told) if "Masked" in event.text]
        assert "DB_PASSWORD [secret:" in told
        await app.send("/unmask")
        assert "DB_PASSWORD" in app.last(Page).text
        await app.send("/unmask nonsense")
        assert app.last(Notice).level == "error"
        short = MASK.search(told)[0].removeprefix("[secret:")[:4]
        await app.send(f"/unmask {short}")
        await app.send("again")
    assert "swordfish" not in model.texts[2]
    assert model.texts[3].startswith(model.texts[2])
    assert "DB_PASSWORD=swordfish" in model.texts[-1]

    model = Scripted(show, say("Done."), show)
    async with running(root, model) as app:
        await app.send("go")
        assert "swordfish" in app.results[-1].item.text
        await app.send(f"/mask {short}")
        await app.send("again")
        assert "swordfish" not in app.results[-1].item.text
