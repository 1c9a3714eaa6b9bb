"""Themes are TOML files: the shipped ones, and the user's own, which win by name."""

import tomllib
from pathlib import Path

import msgspec
from textual.color import Color, ColorParseError
from textual.theme import BUILTIN_THEMES, Theme

from harness.config import config_folder, shipped_folder
from harness.errors import HarnessError

CURSOR_TINT = 0.22  # the share of the primary colour in a cursor's background


class Colours(msgspec.Struct, forbid_unknown_fields=True):
    background: str
    surface: str
    panel: str
    foreground: str
    muted: str
    primary: str
    secondary: str
    accent: str
    success: str
    warning: str
    error: str


def theme_files() -> dict[str, Path]:
    folders = (shipped_folder("themes"), config_folder() / "themes")
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.toml"))}


def load_theme(name: str) -> Theme:
    """Colours that the file leaves out come from the shipped `dark` or `light`."""
    files = theme_files()
    if name not in files:
        raise HarnessError(f"no theme {name!r}; choose from {', '.join(files)}")
    try:
        own = _read(files[name])
        defaults = "dark.toml" if own.get("dark", True) else "light.toml"
        table = _read(shipped_folder("themes") / defaults) | own
        dark = bool(table.pop("dark"))
        colours = msgspec.structs.asdict(msgspec.convert(table, Colours))
        parsed = {key: Color.parse(value) for key, value in colours.items()}
    except (OSError, ValueError, msgspec.ValidationError, ColorParseError) as error:
        raise HarnessError(f"{files[name]}: {error}") from None
    ansi = parsed["background"].ansi is not None  # the theme uses the terminal's own colours
    muted = colours.pop("muted")
    variables = {"text-muted": muted, "border": colours["primary"], "border-blurred": colours["panel"]}
    if ansi:
        variables |= BUILTIN_THEMES["ansi-dark" if dark else "ansi-light"].variables
    else:
        variables |= {
            "scrollbar": colours["panel"],
            "scrollbar-background": colours["background"],
            "block-cursor-background": parsed["background"].blend(parsed["primary"], CURSOR_TINT).hex,
            "block-cursor-foreground": colours["foreground"],
        }
    return Theme(name=name, dark=dark, ansi=ansi, variables=variables, **colours)


def _read(path: Path) -> dict[str, object]:
    return tomllib.loads(path.read_text(encoding="utf-8-sig"))
