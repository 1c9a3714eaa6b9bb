"""Themes, keys, and snapshots of whole screens. UPDATE_SNAPSHOTS=1 rewrites the snapshots."""

import os
import re
from pathlib import Path

import pytest
from textual.color import Color

from harness.config import Settings, config_folder, load_settings
from harness.config.settings import Ui
from harness.errors import HarnessError
from harness.tui.keys import ACTIONS, Keymap
from harness.tui.themes import load_theme, theme_files
from tests.tui import fake
from tests.tui.driving import driving
from tests.tui.fake import FakeEngine

HERE = Path(__file__).parent
SCREENS = {
    "wide": ((120, 40), [], [], "Lockout added"),
    "narrow-approval": ((80, 24), [fake.QUESTION], [], "raise BadPassword"),
    "narrow-layers": ((80, 24), [], ["ctrl+l", "right"], "you pinned it"),
}


@pytest.mark.parametrize("name", SCREENS)
async def test_snapshot(root, name):
    size, events, keys, sign = SCREENS[name]
    engine, path = FakeEngine(root, fake.history(), fake.manifest()), HERE / "snapshots" / f"{name}.txt"
    async with driving(engine, size) as user:
        engine.emit(*events)
        await user.press(*keys)
        await user.sees(sign)
        await user.pilot.pause(0.1)
        text = re.sub(r"[━╸─]{4} \d:\d\d", "━━━━ m:ss", user.text) + "\n"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


def luminance(colour):
    linear = [c / 12.92 if c <= 0.03928 else ((c + 0.055) / 1.055) ** 2.4 for c in Color.parse(colour).normalized]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05


@pytest.mark.parametrize("name", ["dark", "light", "high-contrast", "ember", "paper"])
def test_shipped_themes_meet_wcag_contrast(name):
    theme = load_theme(name)
    inks = [theme.foreground, theme.primary, theme.secondary, theme.accent, theme.success, theme.warning, theme.error]
    for ink in (*inks, theme.variables["text-muted"]):
        for ground in (theme.background, theme.surface):
            low, high = sorted([luminance(ink), luminance(ground)])
            assert high / low >= (7 if name == "high-contrast" else 4.5), (ink, ground)


@pytest.mark.parametrize("text", ['primary = "nope"', 'primry = "red"', "primary = ", "primary = 3"])
def test_a_broken_theme_is_named(text):
    (config_folder() / "themes").mkdir(parents=True)
    (config_folder() / "themes" / "mine.toml").write_text(text)
    with pytest.raises(HarnessError, match=r"mine\.toml"):
        load_theme("mine")


async def test_every_theme_previews_and_the_users_own_is_saved(root):
    (config_folder() / "themes").mkdir(parents=True)
    (config_folder() / "themes" / "mine.toml").write_text('dark = false\nprimary = "teal"')
    async with driving(FakeEngine(root, fake.history())) as user:
        await user.send("/theme")
        await user.sees("mine")
        for name in list(theme_files())[1:]:
            await user.press("down")
            await user.until(lambda name=name: user.app.theme == name)
        await user.press("enter")
        await user.until(lambda: load_settings(root).ui.theme == "mine")


async def test_bad_settings_are_named_and_good_keys_are_remapped(root):
    keys = {"sendd": "f9", "copy": "control-y", "send": "Ctrl+S", "newline": "enter"}
    async with driving(FakeEngine(root), (160, 40), Settings(ui=Ui(theme="nope", keys=keys))) as user:
        await user.sees("unknown action `sendd`; did you mean `send`?", "unknown key `control-y`", "no theme 'nope'")
        await user.press("a", "enter", "b", "ctrl+s")
        assert user.submitted == ["a\nb"]


def test_the_default_keys_are_valid_distinct_and_documented():
    assert not Keymap({name: action.keys for name, action in ACTIONS.items()}).problems
    keymap, manual = Keymap({}), (HERE.parents[1] / "docs" / "keys.md").read_text(encoding="utf-8")
    for name, action in ACTIONS.items():
        assert f"`{name}`" in manual
        for key in keymap.keys[name]:
            assert keymap.action(action.scope, key) == name and keymap.action("anywhere", key) in (name, None)
            assert f"`{key}`" in manual
