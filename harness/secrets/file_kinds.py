"""Tells from its name whether a file holds secrets, or settings that may include some."""

import re

from harness.secrets.names import is_secret_name

SECRET_FILE = re.compile(
    r"(?i)\.env(?:rc|[._-].*)?|.*\.env|\.flaskenv|\.dev\.vars|\.secrets|\.npmrc|\.pypirc|[._]netrc|\.pgpass"
    r"|\.git-credentials|credentials(?:\.json)?|secrets?\.(?:toml|ya?ml|json|ini|properties)|.*\.tfvars"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)|.*\.(?:pem|key|p8|p12|pfx|jks|keystore)"
)
TEMPLATE = re.compile(r"(?i)(?:^|[._-])(?:example|sample|template|dist|schema)(?:$|[._-])|\.(?:[cm]?[jt]s|py|md)$")
CONFIG_FILE = re.compile(
    r"(?i)\.(?:ya?ml|properties|toml|ini|cfg|co?nf|config)$|/\.env[^/]*$"
    r"|(?:settings|config)[^/]*(?:/[^/]*)?\.(?:json|py|php|xml|exs)$"
)
# These have the same endings, but hold data.
NOT_CONFIG = re.compile(r"(?i)/(?:locales?|i18n|translations|\w*fixtures|\w*cassettes|testdata)/|[.-]lock\.")
SKIPPED_FOLDER = re.compile(
    r"\.(?:git|hg|svn|tox|uv|next|gradle|\w*cache)|\.?venv|node_modules|__pycache__|site-packages"
)


def is_secret_file(path: str) -> bool:
    """Whether a file of this name exists to hold secrets. `.env.example` does not."""
    name = path.rpartition("/")[2]
    return bool(SECRET_FILE.fullmatch(name)) and not TEMPLATE.search(name)


def is_config_file(path: str) -> bool:
    """`path` starts with a slash, at the top of the project."""
    return bool(CONFIG_FILE.search(path) or is_named_for_a_secret(path)) and not NOT_CONFIG.search(path)


def is_named_for_a_secret(path: str) -> bool:
    """As Docker's secrets are: `db_password.txt`."""
    stem = path.rpartition("/")[2].removesuffix(".txt")
    return "." not in stem[1:] and is_secret_name(stem)
