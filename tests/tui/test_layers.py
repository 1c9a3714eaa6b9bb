from msgspec.structs import replace

from harness.records.manifest import Row
from tests.tui import fake
from tests.tui.driving import driving
from tests.tui.fake import FakeEngine


async def test_keys_send_the_command_that_suits_the_row(root):
    async with driving(FakeEngine(root, manifest=fake.manifest())) as user:
        await user.press("ctrl+l", "down", "x", "down", "f", "d", "down", "down", "f")
        await user.press("right", "p", "down", "p", "k", "enter", "right", "down", "r", "down", "d", "r")
        assert user.submitted == [
            *("/done e1", "/drop e2", "/enforce e4"),
            *("/unpin r2", "/pin auth/login.py:40-98", "/keep r1", "/open r1", "/restore r5", "/restore r4"),
        ]


async def test_the_mouse_selects_explains_and_acts(root):
    async with driving(FakeEngine(root, manifest=fake.manifest())) as user:
        await user.click("cache/redis.py")
        await user.sees("matches 'Redis'", "score 0.91")
        await user.click("p pin")
        await user.click("pytest tests/auth", times=2)
        await user.until(lambda: user.submitted == ["/pin cache/redis.py", "/open r6"])


async def test_entries_are_added_edited_and_a_rule_is_retired_only_when_confirmed(root):
    async with driving(FakeEngine(root, manifest=fake.manifest())) as user:
        await user.press("ctrl+l", "a")
        await user.sees("Open item")
        await user.send("open")
        await user.sees("enter confirm")
        await user.send("Test expiry")
        await user.until(lambda: user.submitted)
        await user.press("down", "e")
        await user.sees("enter confirm")
        await user.send(" in a row")
        await user.until(lambda: len(user.submitted) == 2)
        await user.press("down", "down", "d")
        await user.sees("Retire it")
        await user.press("enter")
        await user.loses("Retire it")
        assert user.submitted == ["/todo Test expiry", "/amend e1 Lock after 5 failures in a row"]


async def test_the_cursor_follows_its_row_and_leaves_one_that_is_gone(root):
    manifest = fake.manifest()
    engine = FakeEngine(root, manifest=manifest)
    async with driving(engine) as user:
        await user.press("ctrl+l", "right", "right")
        newer = replace(manifest.rows[-1], id="r7", title="make")
        engine.emit(fake.status(manifest=replace(manifest, rows=(*manifest.rows, newer))))
        await user.sees("make")
        await user.press("k")
        engine.emit(fake.status(manifest=replace(manifest, rows=(newer,))))
        await user.loses("pytest")
        await user.press("d")
        assert user.submitted == ["/keep r6"]


async def test_the_reads_of_a_file_share_a_row_until_their_pane_is_visited(root):
    titles = ["b.py:3-9", "b.py", "a.py:1-40", "c.py:1-5", "a.py:30-79", "a.py:5-24", "a.py:100-114"]
    reads = (Row(f"r{at}", 2, "code", title, 100, "read", source=title[:4]) for at, title in enumerate(titles))
    async with driving(FakeEngine(root, manifest=replace(fake.manifest(), rows=tuple(reads)))) as user:
        await user.sees("a.py:1-79,100-114 ×4", "read   400", "b.py ×2")
        await user.click("c.py:1-5")
        await user.sees(*titles)
        await user.press("d", "down", "d", "escape")
        await user.loses("a.py:5-24")
        assert user.submitted == ["/drop r3", "/drop r2"]


async def test_a_narrow_terminal_shows_the_layers_on_request(root):
    async with driving(FakeEngine(root, fake.history(), fake.manifest()), (80, 24)) as user:
        await user.sees("Lockout added", "L2 6.1k")
        await user.press("ctrl+l")
        await user.sees("L2 Task")
        assert "Lockout added" not in user.text
        await user.press("escape")
        await user.sees("Lockout added")
        await user.pilot.resize_terminal(120, 40)
        await user.sees("Lockout added", "L2 Task")
        await user.press("f2")
        await user.loses("L2 Task")
        assert not user.app.engine.operations
