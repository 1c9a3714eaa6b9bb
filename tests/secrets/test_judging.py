"""What is a secret and what is not, in projects as people have them."""

import base64
import random

import pytest

from harness.secrets import MASK, Secrets
from tests.workspace.shell import sh

NOISE = base64.b64encode(random.Random(2).randbytes(60), b"Az").decode()
PASSWORDS = [NOISE[:12], NOISE[:24].lower(), random.Random(2).randbytes(16).hex(), "xK9#mP2$vL!q", "Tr0ub4dor&3x"]
CODE = """\
import {0}
from {0}.models import Plant
{0}/models.py:3: class Plant, in src/{0} and {0}_test.py
name = "{0}"; cache_key = "{0}"; token = {0}.issue()
Welcome to {0}, the secret {0}
"""


def put(root, path, text):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_text(text)


def starred(secrets, text):
    return MASK.sub("*", secrets.mask(text))


@pytest.mark.parametrize("word", ["garden", "inventory", "bookkeepingapp", "my_shop", "web3shop", "plant-store-api"])
@pytest.mark.parametrize("line", ["DATABASE_URL=postgresql://app:{}@db/main", "DB_PASSWORD={}"])
@pytest.mark.parametrize("is_tracked", [True, False])
def test_a_password_that_is_the_packages_name_is_masked_only_as_a_password(root, word, line, is_tracked):
    put(root, f"{word}/models.py", "x = 1\n")
    if is_tracked:
        sh(root, "git init -q; git add -A")
    put(root, ".env", line.format(word))
    secrets = Secrets(root)
    assert secrets.mask(CODE.format(word)) == CODE.format(word)
    for place in (line, "password: {}", '"Password": "{}"', "psql --password {}", "os.getenv('DB_PASS', '{}')"):
        assert starred(secrets, place.format(word)) == place.format("*")
    secrets.unmask(secrets.mask(line.format(word)), line.format(word))
    assert secrets.mask(CODE.format(word)) == CODE.format(word)


@pytest.mark.parametrize(
    ("source", "value", "is_masked"),
    [
        ("def water(greenhouse): ...", "greenhouse", False),
        ("password = 'greenhouse'", "greenhouse", True),
        ("url = 'mysql://app:greenhouse@db'", "greenhouse", True),
        ("connect('app', 'hunter2-horse')", "hunter2-horse", True),
        (f"connect('app', '{NOISE[:12]}')", NOISE[:12], True),
    ],
)
def test_a_password_pasted_into_the_source_is_no_word_of_the_project(root, source, value, is_masked):
    put(root, "a.py", source)
    put(root, ".env", f"DB_PASSWORD={value}")
    assert (value not in Secrets(root).mask(f"denied: {value}")) == is_masked


def test_a_word_is_not_masked_in_paths_and_is_freed_by_a_new_package(root):
    put(root, ".env", "DB_PASSWORD=inventory")
    secrets, code = Secrets(root), "src/inventory inventory/a.py inventory.count() import inventory"
    assert starred(secrets, f"{code}; denied: inventory") == f"{code}; denied: *"
    put(root, "inventory/a.py", "")
    assert secrets.mask("the inventory") == "the inventory"


@pytest.mark.parametrize(
    "line",
    [
        *("APP_TOKEN_KEY=access_token", "AUTH_REDIRECT=/home", "PASSWORD_HASHER=argon2id", "AUTH_SCHEME=oauth2"),
        *("PASSWORD_HASHER=pbkdf2_sha256", "TOKEN_COOKIE=session_id_v2", "SECRET_MANAGER=aws-secrets-manager"),
        *("AUTH_LOGIN=/accounts/login?next=1", "KEY_ROTATION=90days", "AUTH_TOKEN_KEY=authToken"),
        *("AUTH_USER_TABLE=accounts", "CSRF_TOKEN=csrf_token", "TOKEN_LOCATION=headers,cookies", "SESSION_KEY=userId"),
    ],
)
def test_ordinary_values_under_secret_looking_names(root, line):
    put(root, ".env", line)
    name, value = line.split("=", 1)
    text = f"{line}\n{name} = '{value}'\nreturn lookup('{value}')"
    assert Secrets(root).mask(text) == text


@pytest.mark.parametrize(
    "line", ["DB_PASSWORD_PROD=swordfish", "PASSWORD_FOR_MAIL=swordfish", "JWT_KEY=supersecret", "MAIL_KEY=winter2019"]
)
def test_weak_passwords_are_still_passwords(root, line):
    put(root, ".env", line)
    assert starred(Secrets(root), f"denied: {line.partition('=')[2]}") == "denied: *"


@pytest.mark.parametrize("password", PASSWORDS)
@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("docker-compose.yml", "    environment:\n      POSTGRES_PASSWORD: {}\n"),
        ("compose.yaml", "      - MYSQL_ROOT_PASSWORD={}\n"),
        ("compose.yaml", "      PASSWORD: ${{DB_PASSWORD:-{}}}\n"),
        ("compose.yaml", "    command: redis-server --requirepass {}\n"),
        ("config/database.yml", "production:\n  password: '{}' # rotate\n"),
        ("config/database.yml", '  password: <%= ENV.fetch("DB_PASSWORD") {{ "{}" }} %>\n'),
        ("src/main/resources/application.properties", "spring.datasource.password={}\r\n"),
        ("application.properties", "url=jdbc:mysql://db/app?user=app&password={}&useSSL=false\n"),
        ("application.yml", "    secret: ${{JWT_SECRET:{}}}\n"),
        ("appsettings.json", '{{"Smtp": {{"Password": "{}"}}}}'),
        ("appsettings.Production.json", '"Default": "Server=db;User Id=sa;Password={};Encrypt=true"'),
        ("Web.config", '<add key="SmtpPassword" value="{}" />'),
        ("settings.xml", "<password>{}</password>"),
        ("site/settings.py", "SECRET_KEY = 'django-insecure-{0}{0}'"),
        ("site/settings/base.py", 'SECRET_KEY = env("SECRET_KEY", default="{}")'),
        ("wp-config.php", "define( 'DB_PASSWORD', '{}' );"),
        ("my.cnf", "[client]\npassword = {}\n"),
    ],
)
def test_passwords_in_config_files(root, path, text, password):
    text = text.format(password)
    assert password[:6] not in Secrets(root).mask(text)  # as in the diff of an old commit
    put(root, path, text)
    secrets = Secrets(root)
    [(start, end)] = secrets.find(text)
    assert text[start:end] in (password, f"django-insecure-{password * 2}")
    assert starred(secrets, f"denied: {text[start:end]}") == "denied: *"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("config/master.key", "{}\n"),
        ("config/credentials/production.key", "{}"),
        ("secrets/db_password.txt", "{}\n"),
        ("application.yml", "jwt:\n  key: {}\n"),
        ("appsettings.json", '  "SendGridKey": "{}",\n'),
        ("compose.yml", "      NEO4J_AUTH: {}\n"),
        ("deploy.yaml", "  - name: DB_PASSWORD\n    value: {}\n"),
        ("settings.py", 'SECRET_KEY = (\n    "{}"\n)\n'),
    ],
)
def test_passwords_with_a_vague_name_or_none_on_their_line(root, path, text):
    put(root, path, text.format(PASSWORDS[2]))
    assert starred(Secrets(root), text.format(PASSWORDS[2])) == text.format("*")


def test_code_and_templates_beside_a_secrets_name(root):
    text = """\
password: ${{ secrets.DB_PASSWORD_2 }}
password: <%= ENV['S3_PASSWORD'] %>
secret: my-app-tls-v2
token = self.b64encode(raw); password = sha256Hash; api_key = process.env.S3_KEY; secret=keys[0].x509
decode(ids[0], skip_special_tokens=True)[0]); let{username:e,password:n}=t.auth;e&&n
login(password="password123"); token = "[a-z0-9]{32}"; "output_token": "Jobs[-1].JobId"
"""
    put(root, "ci.yml", text[: text.index("token =")])
    assert Secrets(root).mask(text) == text
