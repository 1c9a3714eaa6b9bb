"""Tells from a setting's name whether it holds a secret. The last noun decides: a PASSWORD_HASHER is a hasher."""

import re
from functools import lru_cache

NAME_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
SECRET_NOUN = re.compile(
    r".*(?:password|passwd|passphrase|secret|token|credential|apikey|accesskey|privatekey|secretkey)s?"
    r"|(?:db|smtp|mail|ftp|admin|root|user|ssh|pg|redis|require|store|key)?(?:pass|pwd|pw)|masterauth|authorization|pepper|creds"
)
# These also have ordinary meanings: the key of a mapping, the kind of authentication.
DOUBTFUL_NOUN = re.compile(r"keys?|auth|pat|salt")
SECRET_KIND_OF_KEY = re.compile(r"api|app|secret|private|access|account|master|licen[cs]e|jwt|hmac|\w*crypt\w*|sign\w*")
# What may follow the noun without changing what the value is.
QUALIFIER = re.compile(
    r"prod(?:uction)?|dev(?:elopment)?|stag(?:e|ing)|test|live|local|old|new|previous|primary|secondary|replica|backup"
    r"|readonly|admin|root|base|value|plain|raw|hex|(?!id|ms)[a-z]{1,2}"
)
ABOUT_A_SECRET = re.compile(
    r"file(?:name)?|path|dir|folder|name|id|url|uri|endpoint|host|port|domain|user(?:name)?|email|type|mode|method"
    r"|provider|header|prefix|field|format|alg(?:orithm)?|length|len|size|count|limit|ttl|timeout|expir[a-z]+|lifetime"
    r"|seconds|minutes|hours|days|ms|enabled|required|sock|backend|driver|store|region|issuer|audience|scopes?|version"
    r"|command|cmd|helper|model|policy|regex|pattern|class|strategy|rounds|env|var|sha|digest|fingerprint"
    r"|curve|encoding|cost"
)
NOT_SECRET_NAME = re.compile(
    r"(?i)^(?:old)?pwd$|^gpg_key$|^git_config_key|^max_|_max_|publishable"
    r"|(?:public|pub|site|primary|foreign|sort|partition|cache|routing|idempotency)_?key"
)


def mentions_secret(name: str) -> bool:
    """True of DB_PASSWORD, STORE_KEY and AUTH_REDIRECT; false of TOKEN_TTL, KEYBOARD and PWD."""
    words = words_of(name)
    if not any(SECRET_NOUN.fullmatch(word) or DOUBTFUL_NOUN.fullmatch(word) for word in words):
        return False
    return not describes_something(name) and not NOT_SECRET_NAME.search(name)


@lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    """True of DB_PASSWORD, apiKey and SECRET_KEY_BASE; false of STORE_KEY and AUTH_REDIRECT."""
    if not mentions_secret(name):
        return False
    words = words_of(name)
    if "for" in words[1:]:
        words = words[: words.index("for", 1)]
    while len(words) > 1 and QUALIFIER.fullmatch(words[-1]) and not SECRET_NOUN.fullmatch(words[-1]):
        words.pop()
    if words[-1] == "key" and len(words) > 1:
        return bool(SECRET_KIND_OF_KEY.fullmatch(words[-2]))
    return bool(SECRET_NOUN.fullmatch(words[-1]))


def describes_something(name: str) -> bool:
    """True of DB_NAME and SMTP_USER, whose values are in plain sight."""
    words = words_of(name)
    return bool(words and ABOUT_A_SECRET.fullmatch(words[-1]))


def words_of(name: str) -> list[str]:
    return [word.lower() for word in NAME_WORDS.findall(name)]
