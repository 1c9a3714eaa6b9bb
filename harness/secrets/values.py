"""Tells a secret from an ordinary setting, by its name and its value."""

import re

NAME_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
SECRET_WORD = re.compile(
    r".*(?:password|passwd|passphrase|secret|token|credential|apikey|accesskey|privatekey|secretkey)s?"
    r"|(?:db|smtp|mail|ftp|admin|root|user|ssh|pg|redis)?(?:pass|pwd|pw)|keys?|auth|authorization|pat|salt|pepper|creds"
)
ABOUT_A_SECRET = re.compile(
    r"file(?:name)?|path|dir|folder|name|id|url|uri|endpoint|host|port|domain|user(?:name)?|email|type|mode|method"
    r"|provider|header|prefix|field|format|alg(?:orithm)?|length|len|size|count|limit|ttl|timeout|expir[a-z]+|lifetime"
    r"|seconds|minutes|hours|days|ms|enabled|required|sock|backend|driver|store|region|issuer|audience|scopes?|version"
    r"|command|cmd|helper|model|policy|regex|pattern|class|strategy|rounds|env|var|sha|digest|fingerprint"
)
NOT_SECRET_NAME = re.compile(
    r"(?i)^(?:old)?pwd$|^gpg_key$|^git_config_key|^max_|_max_|publishable"
    r"|(?:public|pub|primary|foreign|sort|partition|cache|routing|idempotency)_?key"
)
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
PATH_OR_ADDRESS = re.compile(r"(?:~|\.\.?)/\S*|(?:/[a-z0-9_.-]+){2,}/?|[A-Z]:\\.*|[a-z][a-z0-9+]*://\S*")
ALPHANUMERIC_RUN = re.compile(r"[A-Za-z0-9]+")
CHARACTER_KINDS = re.compile(r"[0-9]+|[A-Z]?[a-z]+|[A-Z]+")

SHORTEST_SECRET = 3
SHORTEST_NUMERIC_SECRET = 6  # a shorter number is a port or a count, unless its name says password
LONGEST_EXAMINED = 200  # characters of a value
# A random value has this many characters in long runs, and its kind of character switches at least this often.
SHORTEST_RANDOM = 16
SHORTEST_RANDOM_RUN = 8
CHARACTERS_PER_SWITCH = 3.5


def is_secret_name(name: str) -> bool:
    """True of DB_PASSWORD and apiKey; false of TOKEN_TTL, KEYBOARD and PWD."""
    words = [word.lower() for word in NAME_WORDS.findall(name)]
    if not any(map(SECRET_WORD.fullmatch, words)):
        return False
    return not ABOUT_A_SECRET.fullmatch(words[-1]) and not NOT_SECRET_NAME.search(name)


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


def is_secret_setting(name: str, value: str) -> bool:
    if is_stand_in(value) or PATH_OR_ADDRESS.fullmatch(value):
        return False
    if value.isdigit() and len(value) < SHORTEST_NUMERIC_SECRET and "pass" not in name.lower():
        return False
    return is_secret_name(name)
