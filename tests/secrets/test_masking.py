import base64
import json
import os
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.errors import HarnessError
from harness.secrets import MASK, Secrets, is_secret_file
from tests.workspace.shell import sh

# Made here, so that no scanner finds a token in this file.
NOISE = base64.b64encode(random.Random(1).randbytes(300), b"Az").decode()
BODY = [NOISE[0:64], NOISE[64:128], NOISE[128:192], "Zm9vYg=="]
KEY = "\n".join(["-----BEGIN RSA " + "PRIVATE KEY-----", *BODY, "-----END RSA PRIVATE KEY-----", ""])
TOKENS = [
    *(prefix + NOISE[:40] for prefix in ("ghp_", "github_pat_", "glpat-", "sk-", "sk-ant-api03-", "sk_live_", "hf_")),
    *("AKIA" + NOISE[:16].upper(), "AIza" + NOISE[:35], "xoxb-1234567890-" + NOISE[:24], "npm_" + NOISE[:36]),
    *(f"eyJ{NOISE[:17]}.eyJ{NOISE[:30]}.{NOISE[:43]}", "ghp_" + "a" * 36, "sk-" + "abcdefghijklmnopqrstuvwxyz123456"),
]
ORDINARY = """\
DEBUG = true; port = 3000; engine = "postgres"; password = get_password(); token = self.next_token
url = f"postgres://{user}:{password}@{host}" + "redis://:%s@h" + "amqp://guest:guest@h" + "x://user:${PASS}@h"
http://localhost:3000/@scope/name http://host:80?mail=a@b.c git@github.com:a/b.git
API_KEY=your-api-key-here TOKEN=$GITHUB_TOKEN SECRET=${SECRET_1} KEY=ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
cache_key = "user_profile_settings_v2_2024"; class="task-list-item-checkbox-Wrapper2"; shop = open_shop()
commit = "3f2a9c1d4e5b6a7f8091a2b3c4d5e6f708192a3b"
HEADER = "-----BEGIN PRIVATE KEY-----"
if text.startswith(HEADER):
    pass
"""


@pytest.fixture
def secrets(root):
    (root / ".env").write_text(
        "DEBUG=true\nPORT=3000\nPOSTGRES_PASSWORD=postgres\nDB_NAME=shop\nSMTP_PASSWORD=shop\nTOKEN_TTL=86400000\n"
        "API_KEY=your-api-key-here\nKEY_FILE=/etc/app/key\nSTORE_KEY=next_token\nDB_PASSWORD=hunter2-horse\n"
    )
    return Secrets(root)


def test_ordinary_code_is_untouched(secrets):
    assert secrets.mask(ORDINARY + "86400000 /etc/app/key") == ORDINARY + "86400000 /etc/app/key"


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("DB_PASSWORD=c0rrect-h0rse", "c0rrect-h0rse"),
        ("export DB_PASS='two words $1' # note", "two words $1"),
        ('SECRET = "say \\"hi\\" 42"', 'say "hi" 42'),
        ("\ufeffTOKEN=swordfish # note\r", "swordfish"),
        ("# OLD_PASSWORD=pa#ss99", "pa#ss99"),
        ("PASSWORD=Größe-2024", "Größe-2024"),
        ("DATABASE_URL=postgres://app:p%40ss-word@db/app", "p@ss-word"),
        ("CONNECTION=Server=db;Password=Tr0ub4dor;", "Tr0ub4dor"),
        ('NOTE="never closed\nPASSWORD=c0rrect-h0rse\nB="x"', "c0rrect-h0rse"),
        (f"HOOK_URL=https://example.com/{NOISE[:32]}", f"https://example.com/{NOISE[:32]}"),
        (f"STRIPE={NOISE[:32]}", NOISE[:32]),
        (f'SIGNING="{KEY}"', BODY[1]),
        (f"SIGNING={json.dumps(KEY)}", BODY[1]),
    ],
    ids=range(13),
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_values_from_env_files_are_masked_wherever_they_appear(root, line, value, encoding):
    (root / "services/api").mkdir(parents=True)
    (root / "services/api/.env.local").write_text(f"{line}\nA=1\n", encoding=encoding)
    assert MASK.sub("*", Secrets(root).mask(f"failed with {value}.")) == "failed with *."


def test_a_password_that_is_also_a_word_is_masked_beside_its_name(secrets):
    assert MASK.sub("*", secrets.mask("SMTP_PASSWORD=shop\nDB_NAME=shop")) == "SMTP_PASSWORD=*\nDB_NAME=shop"


def test_changes_are_noticed_and_old_values_stay_masked(root, secrets):
    assert secrets.mask("second-value1") == "second-value1"
    (root / ".env").write_text("DB_PASSWORD=second-value1\n")
    (root / "new").mkdir()
    (root / "new/prod.env").write_text("TOKEN=third-value22\n")
    assert MASK.sub("*", secrets.mask("hunter2-horse second-value1 third-value22")) == "* * *"


def test_our_own_environment(root, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "local-key-1")
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "something")
    assert MASK.sub("*", Secrets(root).mask(f"local-key-1 something {root}")) == f"* something {root}"


def test_odd_env_files_do_no_harm(root):
    os.mkfifo(root / ".env")
    (root / ".env.local").symlink_to(".env.local")
    (root / "a.env").write_bytes(random.Random(0).randbytes(5000))
    assert Secrets(root).mask("text") == "text"


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize("line", ["{}", 'x = "{}";', "令牌{}。", "a\\n{} b"])
def test_tokens_of_known_formats(secrets, token, line):
    assert MASK.sub("{}", secrets.mask(line.format(token))) == line


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("postgres://app:{}@db:5432/app", "p@ss:w0rd"),
        ("mysql://app:{}@db/app", "aB3/xY+9zQ=="),
        ("redis://:{}@cache", "s3cret"),
        ("aws_secret_access_key = {}", NOISE[:40]),
        ('{{"apiKey": "{}"}}', NOISE[:32]),
        ("Authorization: Bearer {}", NOISE[:30]),
        ("-OLD_PASSWORD={}", "winter-2019!"),
    ],
)
def test_secrets_that_their_context_gives_away(secrets, line, value):
    assert MASK.sub("*", secrets.mask(line.format(value))) == line.format("*")


@pytest.mark.parametrize(
    "text",
    [
        KEY,
        KEY.replace("\n", "\r\n"),
        json.dumps({"private_key": KEY}),
        "".join(f'    "{line}\\n"\n' for line in KEY.split("\n")),
        "".join(f"key.txt:{number}:{line}\n" for number, line in enumerate(KEY.split("\n"))),
        KEY.replace("-\n", "-\nProc-Type: 4,ENCRYPTED\n\n", 1),
        KEY.partition("-----END")[0],
    ],
    ids=range(7),
)
def test_private_keys_in_any_wrapping(secrets, text):
    masked = secrets.mask(text + "\nafter")
    assert not any(line in masked for line in BODY)
    assert (masked.count("\n"), secrets.unmask(masked, text)) == (text.count("\n") + 1, text + "\nafter")


def test_masks_last_across_restarts_and_depend_on_a_private_key(root, secrets, private_folders):
    mask = secrets.mask("hunter2-horse")
    assert Secrets(root).mask("hunter2-horse") == mask
    [key] = private_folders.rglob("mask.key")
    assert key.stat().st_mode & 0o077 == 0
    key.unlink()
    assert Secrets(root).mask("hunter2-horse") != mask


def test_a_mask_is_restored_and_one_from_elsewhere_is_reported(secrets):
    mask, literal = secrets.mask("hunter2-horse"), "[secret:0123456789]"
    assert secrets.unmask(f"{literal} {mask}", f"hunter2-horse {literal}") == f"{literal} hunter2-horse"
    assert secrets.unmask(mask, "other text") == "hunter2-horse"
    assert (secrets.placed("other text", mask), secrets.placed(mask, mask + mask)) == ([mask], [])
    assert Secrets(secrets.root).unmask(mask, "") == "hunter2-horse"  # after a restart
    with pytest.raises(HarnessError, match="not known"):
        secrets.unmask(literal, "other text")


def test_a_short_password_cannot_be_written_where_it_would_show(secrets):
    line = secrets.mask("SMTP_PASSWORD=shop")
    assert secrets.unmask(line, "") == "SMTP_PASSWORD=shop"
    with pytest.raises(HarnessError, match="would not stay masked"):
        secrets.unmask(line.replace("SMTP_PASSWORD=", "it is "), "")


def test_an_exemption_reaches_other_processes_and_stores_no_value(root, secrets, private_folders):
    text = "it is hunter2-horse\n" + "filler\n" * 1000  # long enough to be remembered
    other, mask = Secrets(root), secrets.mask("hunter2-horse")
    assert other.mask(text) != text
    secrets.exemptions.add(mask)
    assert other.mask(text) == secrets.mask(text) == text
    assert all(b"horse" not in path.read_bytes() for path in private_folders.rglob("not-secret.txt"))
    secrets.exemptions.remove(mask)
    assert other.mask(text) != text


def test_deleted_folders_do_not_use_up_the_search(root, monkeypatch):
    monkeypatch.setattr("harness.secrets.sources.MAX_FOLDERS", 20)
    secrets = Secrets(root)
    for number in range(4):
        sh(root, f"rm -rf build*; mkdir -p build{number}/; (cd build{number}; mkdir $(seq 14))")
        secrets.refresh()
    sh(root, "rm -rf build*; mkdir -p a/b/c/d/e/f; echo DB_PASSWORD=hunter2-Xy91 > a/b/c/d/e/f/.env")
    secrets.refresh()
    assert "hunter2" not in secrets.mask("it is hunter2-Xy91")


PIECES = [
    *TOKENS[::4],
    *KEY.split("\n"),
    KEY,
    "hunter2-horse",
    "shop",
    "PASSWORD=",
    "x://u:",
    "pa55word9",
    "@h",
    "key: ",
]
TEXT = st.lists(
    st.sampled_from([*PIECES, "\n", "\n", " ", '"', "\\n", "a", "é", "\ud800", "[", "\0"]), max_size=14
).map("".join)


@settings(max_examples=400)
@given(TEXT)
def test_masking_is_idempotent_reversible_and_keeps_lines(secrets, text):
    masked = secrets.mask(text)
    assert "hunter2-horse" not in masked
    assert (secrets.mask(masked), masked.count("\n")) == (masked, text.count("\n"))
    assert Secrets(secrets.root).unmask(masked, text) == text


@settings(max_examples=400)
@given(TEXT, st.integers(1, 70))
def test_a_stream_gives_the_same_as_the_whole(secrets, text, size):
    stream = secrets.stream()
    pieces = [stream.feed(text[start : start + size]) for start in range(0, len(text), size)]
    assert "".join(pieces) + stream.flush() == secrets.mask(text)


def test_a_stream_lets_go_of_an_endless_line_without_parting_a_secret(secrets):
    text, stream = f"x://u:pa55word@h hunter2-horse {TOKENS[0]} " * 5000, secrets.stream()
    early = "".join(stream.feed(text[start : start + 4099]) for start in range(0, len(text), 4099))
    assert len(early) > len(text) / 2
    assert early + stream.flush() == secrets.mask(text)


def test_secret_files():
    assert all(map(is_secret_file, [".env", "a/.env.production", "prod.env", "id_rsa", "tls.key", ".npmrc"]))
    assert not any(map(is_secret_file, [".env.example", "env.py", "id_rsa.pub", "secrets.py", ".env/lib/a.py"]))


@pytest.mark.parametrize(
    "script",
    [
        "echo $LINE > deep/a/b/.env",
        "mkdir -p deep/a/b/c/d; echo $LINE > deep/a/b/c/d/.env",
        "mv deep/a deep/z; echo $LINE > deep/z/b/.env",
        "rm -r deep; mkdir -p deep/a/b; echo $LINE > deep/a/b/.env",
    ],
)
def test_a_refresh_finds_a_new_file_of_secrets_anywhere(root, script):
    sh(root, "mkdir -p deep/a/b $(seq 20)")
    secrets = Secrets(root)
    text = "it is hunter2-Xy91\n" + "filler\n" * 1000  # long enough to be remembered
    assert secrets.mask(text) == text
    for step in script.split("; "):
        sh(root, f"LINE=DB_PASSWORD=hunter2-Xy91; {step}")
        secrets.refresh()
    assert "hunter2" not in secrets.mask(text)
