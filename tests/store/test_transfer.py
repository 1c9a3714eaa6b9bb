import pytest

from harness.errors import HarnessError
from harness.inspection.steps import Timeline
from harness.store.catalog import Catalog
from harness.store.schema import VERSION
from harness.store.transfer import export_lines, fork, import_file
from tests.support.recorded import lockout, record


async def exported(session):
    async with session:
        return b"".join([line async for line in export_lines(session)])


@pytest.mark.parametrize("saved", [lambda data: data, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n")])
async def test_an_import_gives_back_the_same_session(root, tmp_path, saved):
    session, log = await record(root, lockout)
    (file := tmp_path / "a.jsonl").write_bytes(saved(data := await exported(session)))
    copy = await import_file(Catalog(root), file)
    assert await exported(copy) == data
    async with copy:
        steps = (await Timeline.of(copy)).steps
        assert {number: (await copy.text(step.sent.body)).encode() for number, step in steps.items()} == log.bodies


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda data: data[:-20], "line"),
        (lambda data: data.replace(b"coding agent", b"coding agenT"), "hash"),
        (lambda data: data.replace(b'"format":%d' % VERSION, b'"format":99'), "format 99"),
        (lambda data: data.partition(b"\n")[2], "no header"),
        (lambda data: data + data, "goes on"),
        (lambda data: b"\n" * 100_000 + data, "too long"),
        (lambda data: b"# A Markdown export\n", "line 1"),
    ],
)
async def test_a_bad_file_creates_nothing(root, tmp_path, spoil, reason):
    session, _ = await record(root, lockout)
    (file := tmp_path / "a.jsonl").write_bytes(spoil(await exported(session)))
    with pytest.raises(HarnessError, match=reason):
        await import_file(Catalog(root), file)
    assert list(Catalog(root).folder.glob("*.db")) == [session.path]


@pytest.mark.parametrize(("size", "reason"), [(20 << 30, "too large"), (1 << 30, "too long")])
@pytest.mark.parametrize("start", [b"", b'{"type":"harness-session","format":1,"title":"","lines":9}\n'])
async def test_a_huge_wrong_file_is_refused_unread(root, tmp_path, size, reason, start):
    with (tmp_path / "huge").open("wb") as file:
        file.write(start)
        file.truncate(size)
    with pytest.raises(HarnessError, match=reason):
        await import_file(Catalog(root), tmp_path / "huge")


async def test_a_fork_ends_at_its_step_and_holds_nothing_later(root):
    session, log = await record(root, lockout)
    async with session:
        branch = await fork(Catalog(root), session, 2)
    assert b"README" not in await exported(branch)
    async with branch:
        step = (await Timeline.of(branch)).step()
        assert (step.number, step.reply, (await branch.text(step.sent.body)).encode()) == (2, None, log.bodies[2])
