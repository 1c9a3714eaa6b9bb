"""A theme as named styles, and the few ways in which styled text becomes lines."""

import io

from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from rich.theme import Theme as Styles
from textual.color import Color
from textual.strip import Strip
from textual.theme import Theme

from harness.records.text import clip, printable

LAYER_STYLES = ("secondary", "accent", "primary", "warning")
TAB_SIZE = 4
TINTS = ("raised", "added", "removed", "chosen")
MARKDOWN = {
    "bold primary": ("h1", "h2"),
    "bold": ("h3", "h4", "h5", "h6", "table.header"),
    "secondary": ("code",),
    "primary": ("link",),
    "muted": ("block_quote", "item.bullet", "item.number", "link_url"),
    "rule": ("hr", "table.border"),
}


class Look:
    def __init__(self, theme: Theme, true_colour: bool = True) -> None:
        names = ("primary", "secondary", "accent", "success", "warning", "error")
        colours = {name: getattr(theme, name) for name in names}
        colours |= {"muted": theme.variables.get("text-muted", theme.foreground), "rule": theme.panel}
        styles = {name: Style(color=Color.parse(value).rich_color) for name, value in colours.items()}
        styles |= {f"bold {name}": style + Style(bold=True) for name, style in styles.items()}
        styles |= {"bold": Style(bold=True), "thought": styles["muted"] + Style(italic=True)}
        styles["overruled"] = styles["muted"] + Style(strike=True)
        if theme.ansi:  # the background is unknown, so nothing can be tinted
            styles |= {
                "raised": Style(),
                "added": Style(),
                "removed": Style(),
                "chosen": Style.parse("reverse default"),
            }
        elif not true_colour:  # a faint tint would round to grey, or to something loud
            grounds = zip(TINTS, (235, 22, 52, 237) if theme.dark else (255, 194, 224, 253), strict=True)
            styles |= {name: Style(bgcolor=f"color({number})") for name, number in grounds}
        else:
            ground = Color.parse(theme.background or "black")
            tints = ((theme.surface, 1), (theme.success, 0.13), (theme.error, 0.13), (theme.primary, 0.22))
            for name, (value, share) in zip(TINTS, tints, strict=True):
                styles[name] = Style(bgcolor=ground.blend(Color.parse(value or ground), share).rich_color)
        styles |= {f"markdown.{part}": styles[name] for name, parts in MARKDOWN.items() for part in parts}
        self.styles = styles
        self.console = Console(
            file=io.StringIO(), theme=Styles(styles), markup=False, emoji=False, highlight=False, tab_size=TAB_SIZE
        )

    def lines(self, content: RenderableType, width: int) -> list[Strip]:
        """Wrapped to `width`."""
        options = self.console.options.update(width=max(width, 2), overflow="fold")
        return [Strip(line) for line in self.console.render_lines(content, options, pad=False)]

    def line(self, left: Text, width: int, right: Text | None = None, fill: str = " ") -> Strip:
        """Exactly `width` cells. The left side gives way to the right."""
        right = right or Text()
        left = left.copy()
        left.truncate(max(width - right.cell_len - bool(right), 1), overflow="ellipsis")
        whole = Text.assemble(left, (fill * (width - left.cell_len - right.cell_len), "rule"), right)
        return Strip(whole.render(self.console)).adjust_cell_length(width)

    def hang(self, lines: list[Strip], mark: str, style: str = "muted", rest: str = "") -> list[Strip]:
        """Puts `mark` before the first line, and `rest` or blanks before the others."""
        first, other = (Segment(text, self.styles[style]) for text in (mark, rest or " " * len(mark)))
        return [Strip([other if number else first, *line]) for number, line in enumerate(lines)]

    def shade(self, lines: list[Strip], width: int, style: str) -> list[Strip]:
        tint = self.styles[style]
        return [Strip(Segment.apply_style(line.adjust_cell_length(width), tint, tint), width) for line in lines]


def one_line(text: str, style: str = "") -> Text:
    """Outside text on a single line."""
    return Text(printable(clip(text, 400)), style)


def dotted(*parts: Text | str, separator: str = " · ") -> Text:
    shown = (one_line(part, "muted") if isinstance(part, str) else part for part in parts if part)
    return Text().join(piece for part in shown for piece in (Text(separator, "muted"), part))[len(separator) :]


def hint(key: str, meaning: str, action: str = "") -> Text:
    """A key and what it does. A click runs `action`."""
    text = Text.assemble(key, (f" {meaning}", "muted")) if key else Text()
    return clickable(text, action) if action else text


def clickable(text: Text, action: str) -> Text:
    text.apply_meta({"action": action})
    return text


def meter(share: float, cells: int, style: str) -> Text:
    halves = max(min(round(share * cells * 2), cells * 2), share > 0)
    filled = "━" * (halves // 2) + "╸" * (halves % 2)
    return Text.assemble((filled, style), ("─" * (cells - len(filled)), "rule"))
