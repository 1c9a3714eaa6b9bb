"""Characters that a model types in their plain form: curly quotes, dashes, special spaces and split accents."""

import re
import unicodedata
from itertools import islice
from typing import NamedTuple

from harness.workspace.files.linediff import changed_blocks

FORMS = {
    "'": "‘’‚‛′ʼ",
    '"': "“”„‟″«»",
    "-": "‐‑‒–—―−",
    "--": "–—",
    "...": "…",
    " ": "\u00a0\u2002\u2003\u2007\u2009\u200a\u202f\u3000",
}
PLAIN = {ord(form): plain for plain, forms in FORMS.items() if plain != "--" for form in forms}
ACCENTS = "\u0300-\u036f\u3099\u309a"
TOKEN = re.compile(rf"\s+|(?:[^\Wʼ]|[{ACCENTS}])+|\.\.\.|(?<!-)--(?!-)|.")


class Spelling(NamedTuple):
    start: int  # in the file
    tokens: tuple[str, ...]  # one for each token of the text that was looked for


def plain(text: str) -> str:
    return unicodedata.normalize("NFC", text).translate(PLAIN)


def spellings(text: str, old: str, most: int) -> list[Spelling]:
    """Where `text` has `old` but for lookalikes and whitespace, and how it is written there."""
    if not old.strip() or (text.isascii() and old.isascii()):
        return []
    tokens = TOKEN.findall(old)
    inner = [index for index, token in enumerate(tokens) if not token.isspace()]
    first, last = inner[0], inner[-1]
    pattern = "".join(f"({_pattern(token)})" for token in tokens[first : last + 1])
    found = []
    for match in islice(re.finditer(pattern, text), most):
        theirs = [*tokens[:first], *match.groups(), *tokens[last + 1 :]]
        found.append(Spelling(match.start(), tuple(map(_adopted, tokens, theirs))))
    return found


def respelt(old: str, new: str, spelling: Spelling) -> str:
    """`new`, with the file's own characters wherever it repeats `old`."""
    new_tokens = TOKEN.findall(new)
    result: list[str] = []
    at = 0
    for block in changed_blocks(TOKEN.findall(old), new_tokens):
        result += spelling.tokens[at : block.old_start]
        result += new_tokens[block.new_start : block.new_end]
        at = block.old_end
    return "".join([*result, *spelling.tokens[at:]])


def _pattern(token: str) -> str:
    if token.isspace():
        return r"\s++"
    simple = plain(token)
    forms = [token, simple, unicodedata.normalize("NFD", simple), *FORMS.get(simple, "")]
    return "|".join(map(re.escape, dict.fromkeys(forms)))


def _adopted(ours: str, theirs: str) -> str:
    """Whitespace of another width stays ours: fitting indentation is a job of its own."""
    if ours.isspace() and plain(ours) != plain(theirs):
        return ours
    return theirs
