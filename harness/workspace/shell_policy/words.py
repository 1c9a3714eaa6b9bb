"""Turns a word as typed into the arguments that a program would get, where that can be known beforehand."""

import glob
import os
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from itertools import islice

# Stands in an argument for whatever is only known when the command runs. No real argument holds a NUL.
UNKNOWN = "\0"
MAX_EXPANSIONS = 2000
LONGEST_PATTERN = 1000
# How many levels of a path may have wildcards, before matching them could take too long.
WILD_LEVELS_INSIDE = 5
WILD_LEVELS_OUTSIDE = 2

VARIABLE = r"\$(?P<name>[A-Za-z_]\w*+)|\$\{(?P<braced>[A-Za-z_]\w*+)\}"
PIECE = re.compile(
    rf"""'(?P<single>[^']*+)'|"(?P<double>(?:[^"\\]|\\.)*+)"|\\(?P<escaped>.)|(?P<bare>[^\s'"\\$`<>();&|]++|\$\Z)
    |\$'(?P<ansi>(?:[^'\\]|\\[nrt])*+)'|{VARIABLE}""",
    re.DOTALL | re.VERBOSE | re.ASCII,
)
QUOTED_PIECE = re.compile(
    rf"""\\(?P<escaped>[$`"\\\n])|(?P<single>[^$`\\]++|\\|\$(?![\w{{(\[@*#?!$\\-]))|{VARIABLE}""", re.ASCII
)
BRACES = re.compile(r"([^{}]*+)\{([^{},]*+,[^{}]*+)\}([^{}]*+)")
OTHER_BRACES = re.compile(r"\{.*(?:,|\.\.).*\}", re.DOTALL)
BEFORE_HOME = re.compile(r"(?:[A-Za-z_]\w*+=)?(?=~)")
HOME_POSITION = re.compile(r"(?:^|[=:,{])~")
PLAIN_TILDE = re.compile(r"(?:[A-Za-z_]\w*+=)?~\w*+(?:/[^~]*+)?", re.ASCII)  # quotes nearby change what it means
WILDCARD = re.compile(r"[*?]|\[.+\]", re.DOTALL)
# Quoted characters have no special meaning, so they are swapped for surrogates while a word is expanded.
HIDDEN = {ord(character): 0xD800 + ord(character) for character in "*?[]{},.~"}
SHOWN = {hidden: shown for shown, hidden in HIDDEN.items()}


def expand(source: str, folder: str, variables: Mapping[str, str]) -> list[str]:
    word = _unquoted(source, PIECE, {**variables, "PWD": folder})
    if UNKNOWN in word or not any(character in word for character in "*?[{~"):
        return [word.translate(SHOWN)]
    if len(word) > LONGEST_PATTERN or (
        "~" in word and not PLAIN_TILDE.fullmatch(source) and HOME_POSITION.search(word)
    ):
        return [UNKNOWN]
    if braces := BRACES.fullmatch(word):
        choices = [braces[1] + choice + braces[3] for choice in braces[2].split(",")]
    elif OTHER_BRACES.search(word):
        return [UNKNOWN]
    else:
        choices = [word]
    return [match for choice in choices if choice for match in _matches(_with_home(choice), folder)]


def _unquoted(source: str, grammar: re.Pattern[str], variables: Mapping[str, str]) -> str:
    pieces: list[str] = []
    position = 0
    while position < len(source):
        piece = grammar.match(source, position)
        if not piece:
            return "".join(pieces) + UNKNOWN
        kind, position = piece.lastgroup or "", piece.end()
        text = piece[kind]
        if kind == "double":
            text = _unquoted(text, QUOTED_PIECE, variables)
        elif kind == "ansi":
            text = text.replace("\\n", "\n").replace("\\r", "\r").replace("\\t", "\t").translate(HIDDEN)
        elif kind in ("name", "braced"):
            value = variables.get(text, UNKNOWN)
            splits = grammar is PIECE and (not value or re.search(r"[\s*?\[]", value))
            text = UNKNOWN if splits else value.translate(HIDDEN)
        elif kind == "escaped" and text == "\n":
            text = ""
        elif kind != "bare":
            text = text.translate(HIDDEN)
        pieces.append(text)
    return "".join(pieces)


def _with_home(word: str) -> str:
    setting = BEFORE_HOME.match(word)
    if not setting:
        return word
    user, slash, rest = word[setting.end() :].partition("/")
    if not user.isascii():
        return UNKNOWN
    home = os.path.expanduser(user)  # noqa: PTH111
    if home == user:
        return UNKNOWN
    return setting[0] + home.translate(HIDDEN) + slash + rest


def _matches(word: str, folder: str) -> list[str]:
    """Every file that the shell might match; at times more, never fewer."""
    literal = word.translate(SHOWN)
    if UNKNOWN in word or not WILDCARD.search(word):
        return [literal]
    pattern = "/".join(map(_as_glob, word.split("/")))
    if _reaches_too_far(pattern):
        return [literal + UNKNOWN]
    matches = sorted(islice(glob.iglob(pattern, root_dir=folder), MAX_EXPANSIONS + 1))  # noqa: PTH207
    if len(matches) > MAX_EXPANSIONS:
        return [literal + UNKNOWN]
    return matches or [literal]


def _as_glob(level: str) -> str:
    """One level of a path, for `glob`. That reads brackets differently from the shell, so they match anything."""
    level = re.sub(r"\[.+\]", "*", level)
    return re.sub("[\ud800-\ud87f]|\\[", lambda quoted: glob.escape(quoted[0].translate(SHOWN)), level)


def _reaches_too_far(pattern: str) -> bool:
    """Whether the pattern has too many wildcards to try, or could climb through `..` at or after the first."""
    levels = pattern.split("/")
    wild = [index for index, level in enumerate(levels) if any(character in level for character in "*?[")]
    if not wild:
        return False
    if any(level.startswith(".") and fnmatchcase("..", level) for level in levels[wild[0] :]):
        return True
    if pattern.startswith(("/", "..")):
        return len(wild) > WILD_LEVELS_OUTSIDE
    return len(wild) > WILD_LEVELS_INSIDE
