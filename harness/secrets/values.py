"""Tells a secret from an ordinary setting, by its name and its value."""

import re

from harness.secrets.names import is_secret_name, mentions_secret, words_of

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
    r"|[-_.]+|%(?:\(\w+\))?[sv]|%\w+%|(?:[a-z]+[-_]){0,3}(?:x{3,}|\*+|\.{3}|…)"
    r"|(?:[a-z]+[-_ ]){0,3}your(?:[-_ ]|pass|secret|token|key|api)[-_ a-z]*|[-_a-z]+[-_]here"
    r"|(?:change|replace)[-_ ]?(?:me|this|it|with)[-_ a-z]*"
)
PATH_OR_ADDRESS = re.compile(r"(?:~|\.\.?)/\S*|(?:/[a-z0-9_.-]+){2,}/?|/[a-z_-]+/?|[A-Z]:\\.*|[a-z][a-z0-9+]*://\S*")
ALPHANUMERIC_RUN = re.compile(r"[A-Za-z0-9]+")
CHARACTER_KINDS = re.compile(r"[0-9]+|[A-Z]?[a-z]+|[A-Z]+")
SYLLABLES = re.compile(r"(?i)(?=.*[aeiouy])[a-z]{3,}|id|by|to|db|is|of|in|on|my|no|at|as|or")
UNPRONOUNCEABLE = re.compile(r"(?i)[^aeiouy]{5}|q[^ul]|[jv][^aeiouyswg]|z[^aeiouyzl]|[cfghkpvwy][jqxz]|[fhw]v|[bdms]x")
SYMBOL = re.compile(r"[^\w./: -]")  # one that names and paths do without
NAME_OR_PATH = re.compile(r"[\w./:, -]+")
PLAIN_WORD = re.compile(r"[A-Za-z]{1,16}|[A-Za-z]{1,12}[_.-][A-Za-z]{1,12}")
SAMPLE_WORDS = {"test", "sample", "example", "dummy", "fake", "x"}
# As in sha256, argon2id and v2. Any other number marks a password that somebody made up, as in winter2019.
NUMBER_WITHOUT_UNIT = re.compile(r"\d++(?![a-z])")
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
FEWEST_BREAKS = 2
CHARACTERS_PER_BREAK = 6
# With fewer switches, it must be longer and noisier.
SHORTEST_UNBROKEN = 10
LEAST_UNBROKEN_NOISE = 0.6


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
    noise = length - sum(len(piece) for piece in pieces if _is_word(piece))
    switches = len(pieces) - len(ALPHANUMERIC_RUN.findall(value)) + symbols
    if switches >= FEWEST_SWITCHES:
        return noise >= LEAST_NOISE * length
    return noise >= LEAST_UNBROKEN_NOISE * length and value.isalnum() and length >= SHORTEST_UNBROKEN


def is_jumbled(value: str) -> bool:
    """Whether letter cases and digits are mixed as they are in no code. Symbols do not count, as code has many."""
    runs = ALPHANUMERIC_RUN.findall(value[:LONGEST_EXAMINED])
    breaks = sum(not _is_word(piece) for run in runs for piece in CHARACTER_KINDS.findall(run)[1:])
    return breaks >= FEWEST_BREAKS and breaks * CHARACTERS_PER_BREAK >= sum(map(len, runs))


def meets_password_rules(value: str) -> bool:
    """Both letter cases and a digit, as in Summer2024."""
    has_every_kind = all(any(map(is_kind, value)) for is_kind in (str.isupper, str.islower, str.isdigit))
    return len(value) >= SHORTEST_PASSWORD and has_every_kind


def could_be_a_name(value: str) -> bool:
    """Whether a package, a folder or a variable might be called this."""
    return bool(NAME_OR_PATH.fullmatch(value)) and not looks_generated(value)


def is_secret_setting(name: str, value: str) -> bool:
    """Under a name that only mentions a secret, the value must look like one too."""
    if is_stand_in(value) or PATH_OR_ADDRESS.fullmatch(value) or _repeats_name(name, value):
        return False
    if value.isdigit() and len(value) < SHORTEST_NUMERIC_SECRET:
        return is_secret_name(name) and "pass" in name.lower()
    return is_secret_name(name) or (mentions_secret(name) and not is_ordinary(value))


def is_ordinary(value: str) -> bool:
    """True of access_token and argon2id; false of winter2019."""
    if value.startswith("/"):
        return not is_jumbled(value)
    return could_be_a_name(value) and all(map(TECHNICAL_NUMBER.fullmatch, NUMBER_WITHOUT_UNIT.findall(value)))


def _is_word(piece: str) -> bool:
    return bool(SYLLABLES.fullmatch(piece)) and not UNPRONOUNCEABLE.search(piece)


def _repeats_name(name: str, value: str) -> bool:
    """As in CSRF_TOKEN=csrf_token and GITHUB_SECRET=test-github-secret."""
    return bool(re.fullmatch(r"[A-Za-z_-]+", value)) and {*words_of(value)} <= {*words_of(name), *SAMPLE_WORDS}
