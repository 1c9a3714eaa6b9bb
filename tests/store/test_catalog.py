import pytest

from harness.errors import HarnessError
from harness.store.catalog import Catalog, InUse
from harness.store.session import StoreError
from tests.support.recorded import lockout, record


def later(log):
    log.now += 1000
    log.user("Later")


async def test_sessions_are_listed_newest_first_without_empty_ones(root):
    catalog = Catalog(root)
    (new, _), (old, _) = await record(root, later), await record(root, lockout)
    await record(root, lambda log: None)
    assert [(each.id, each.turns, each.steps) for each in catalog.summaries()] == [(new.id, 1, 0), (old.id, 2, 6)]
    assert (catalog.find().id, catalog.find(old.id[-6:]).id) == (new.id, old.id)
    assert old.path.stat().st_mode & 0o077 == 0
    for name, reason in [("-", "matches 3"), ("nope", "no session")]:
        with pytest.raises(HarnessError, match=reason):
            catalog.find(name)


async def test_an_open_session_is_listed_as_it_was_last_committed(root):
    catalog, (session, _) = Catalog(root), await record(root, lockout)
    async with session:
        session.summary.title = "New"
        await session.commit()
        assert [each.title for each in catalog.summaries()] == ["New"]
    assert [each.title for each in catalog.summaries()] == ["New"]
    assert list(catalog.folder.iterdir()) == [session.path]


async def test_a_damaged_session_is_kept_and_harms_no_other(root):
    catalog = Catalog(root)
    (damaged, _), (sound, _) = await record(root, later), await record(root, lockout)
    damaged.path.write_bytes(junk := b"not a database" * 500)
    assert {each.id: bool(each.problem) for each in catalog.summaries()} == {damaged.id: True, sound.id: False}
    with pytest.raises(StoreError, match="damaged"):
        await damaged.__aenter__()
    async with sound:
        assert await sound.events()
    assert damaged.path.read_bytes() == junk


async def test_a_session_in_use_cannot_be_claimed_renamed_or_deleted(root):
    catalog, (session, _) = Catalog(root), await record(root, lockout)
    with catalog.claim(session):
        with pytest.raises(InUse):
            catalog.delete(session)
        with pytest.raises(InUse):
            await catalog.rename(session.id, "New")
    catalog.delete(session)
    assert list(catalog.folder.iterdir()) == []
