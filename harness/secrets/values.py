"""Tells a secret from an ordinary setting, by its name and its value."""

import re

from harness.secrets.names import is_secret_name, mentions_secret

STOCK_WORD = re.compile(
    r"(?i)true|false|yes|no|on|off|none|null|nil|undefined|empty|unset|unused|enabled|disabled|required|optional|default"
    r"|auto|dev|development|local|localhost|prod|production|staging|test|testing|debug|demo|example|sample|dummy|fake"
    r"|mock|todo|redacted|hidden|placeholder|string|value|foo|bar|baz|foobar|(?:my|some|the)?_?(?:pass|passwd|password"
    r"|pwd|pw|secret|token|key|api_?key)|user|username|admin|root|guest|tiger|database|postgres|postgresql|mysql|mariadb"
    r"|mongo|mongodb|redis|rabbitmq|elastic|minio|minioadmin|keycloak|grafana|airflow|wordpress|laravel|django|docker"
    r"|ollama|lm-studio|anything|basic|bearer|x-oauth-basic|(?:not|no)[-_ ]?(?:needed|required|set|used|key)"
)
PLACEHOLDER = re.compile(
    r"(?i)<.*>|\[[a-z_ -]*\]|\$\{.*\}|\$\(.*\)|(?-i:\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|\$\d)"
    r"|#?\{[\w.\[\]()'\"!: -]*\}|\{\{.*\}\}"
    r"|%(?:\(\w+\))?[sv]|%\w+%|(?:[a-z]+[-_]){0,3}(?:x{3,}|\*+|\.{3}|…)"
    r"|(?:[a-z]+[-_ ]){0,3}your(?:[-_ ]|pass|secret|token|key|api)[-_ a-z]*|[-_a-z]+[-_]here"
    r"|(?:change|replace)[-_ ]?(?:me|this|it|with)[-_ a-z]*"
)
PATH_OR_ADDRESS = re.compile(r"(?:~|\.\.?)/\S*|(?:/[a-z0-9_.-]+){2,}/?|/[a-z_-]+/?|[A-Z]:\\.*|[a-z][a-z0-9+]*://\S*")
ALPHANUMERIC_RUN = re.compile(r"[A-Za-z0-9]+")
CHARACTER_KINDS = re.compile(r"[0-9]+|[A-Z]?[a-z]+|[A-Z]+")
SYLLABLES = re.compile(r"(?i)(?=.*[aeiouy])(?!.*[^aeiouy]{5})[a-z]{3,}|id|by|to|db|is|of|in|on|my|no|at|as|or")
SYMBOL = re.compile(r"[^\w./: -]")  # one that names and paths do without
NAME_OR_PATH = re.compile(r"[\w./:, -]+")
PLAIN_WORD = re.compile(r"[A-Za-z]{1,16}|[A-Za-z]{1,12}[_.-][A-Za-z]{1,12}")
# As in sha256, argon2id and v2. Any other number marks a password that somebody made up, as in winter2019.
TECHNICAL_NUMBER = re.compile(r"\d|16|32|64|128|192|256|384|509|512|1024|2048|4096|25519|1305")

SHORTEST_SECRET = 3
SHORTEST_NUMERIC_SECRET = 6  # a shorter number is a port or a count, unless its name says password
LONGEST_EXAMINED = 200  # characters of a value
# A random value has this many characters in long runs, and its kind of character switches at least this often.
SHORTEST_RANDOM = 16
SHORTEST_RANDOM_RUN = 8
CHARACTERS_PER_SWITCH = 3.5
# A generated password is this long, switches this many times, and has this share of its characters outside words.
SHORTEST_PASSWORD = 8
FEWEST_SWITCHES = 3
LEAST_NOISE = 0.35
SHORTEST_UNBROKEN = 10  # with one kind of character only, it must be this long and hold no word at all


def is_stand_in(value: str) -> bool:
    """A stock word such as `postgres`, or a placeholder such as `<password>`."""
    if len(value) < SHORTEST_SECRET:
        return True
    return len(value) < LONGEST_EXAMINED and bool(STOCK_WORD.fullmatch(value) or PLACEHOLDER.fullmatch(value))


def looks_random(value: str) -> bool:
    """Generated text switches between digits and letter cases far more often than words and versions do."""
    runs = [run for run in ALPHANUMERIC_RUN.findall(value[:LONGEST_EXAMINED]) if len(run) >= SHORTEST_RANDOM_RUN]
    length = sum(map(len, runs))
    switches = sum(len(CHARACTER_KINDS.findall(run)) for run in runs)
    return length >= SHORTEST_RANDOM and switches * CHARACTERS_PER_SWITCH >= length


def looks_generated(value: str) -> bool:
    """Whether too little of it reads as words. It is quicker to say yes than `looks_random`, so it needs a name."""
    if len(value) < SHORTEST_PASSWORD:
        return False
    value = value[:LONGEST_EXAMINED]
    pieces = CHARACTER_KINDS.findall(value)
    symbols = len(SYMBOL.findall(value))
    length = sum(map(len, pieces)) + symbols
    noise = length - sum(len(piece) for piece in pieces if SYLLABLES.fullmatch(piece))
    switches = len(pieces) - len(ALPHANUMERIC_RUN.findall(value)) + symbols
    if switches >= FEWEST_SWITCHES:
        return noise >= LEAST_NOISE * length or looks_random(value)
    return noise == length and value.isalnum() and length >= SHORTEST_UNBROKEN


def meets_password_rules(value: str) -> bool:
    """Both letter cases and a digit, as in Summer2024."""
    has_every_kind = all(any(map(is_kind, value)) for is_kind in (str.isupper, str.islower, str.isdigit))
    return len(value) >= SHORTEST_PASSWORD and has_every_kind


def could_be_a_name(value: str) -> bool:
    """Whether a package, a folder or a variable might be called this."""
    return bool(NAME_OR_PATH.fullmatch(value)) and not looks_generated(value)


def is_secret_setting(name: str, value: str) -> bool:
    """Under a name that only mentions a secret, the value must look like one too."""
    if is_stand_in(value) or PATH_OR_ADDRESS.fullmatch(value):
        return False
    if value.isdigit() and len(value) < SHORTEST_NUMERIC_SECRET:
        return is_secret_name(name) and "pass" in name.lower()
    return is_secret_name(name) or (mentions_secret(name) and not _is_ordinary(value))


def _is_ordinary(value: str) -> bool:
    return could_be_a_name(value) and all(map(TECHNICAL_NUMBER.fullmatch, re.findall(r"\d+", value)))
