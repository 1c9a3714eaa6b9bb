"""Misses and false masks of the secrets filter, on real projects. It changes only copies of them.

python -m tests.benchmarks.secrets [--show] PROJECT...     --show prints each masked value and each miss

Each project is measured three ways:
- as it is, with its example .env in use: the values that get masked, for a reader to judge;
- with a generated password in each password setting of its config files: how many show, there and in a log;
- with a .env full of ordinary words: how many more places are masked in its files and their paths.
"""

import os
import random
import re
import shutil
import string
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness.secrets import Secrets

LARGEST_FILE = 500_000  # bytes
CONFIG = re.compile(r"\.(?:ya?ml|properties|env)(?:\.sample)?$|/\.env[^/]*$|/appsettings[^/]*json$|settings\.py$")
NOT_CONFIG = re.compile(r"/(?:locales|i18n|\.github|docs|cassettes)/")
# Written apart from the filter's rules: a line that sets a password, a secret or a secret key.
SETTING = re.compile(
    r"""(?im)^([ \t]*(?:- )?"?[\w.-]*(?:password|secret|secret_?key(?:_base)?)"?[ \t]*[=:])[ \t]*(?!\s+[\w-]+:).*$"""
)
ALPHABETS = [
    string.ascii_letters + string.digits,
    string.ascii_lowercase + string.digits,
    string.hexdigits[:16],
    string.ascii_letters + string.digits + "+/",
    string.ascii_letters + string.digits + "!@#$%^&*(-_=+)",
]
LENGTHS = 12, 16, 24, 32, 50
ROUNDS = 5
ORDINARY_ENV = """
DATABASE_URL=postgresql://app:{word}@db/{word}
POSTGRES_PASSWORD={word}
APP_TOKEN_KEY=access_token
AUTH_REDIRECT=/home
PASSWORD_HASHER=argon2id
SESSION_KEY=user_id
AUTH_SCHEME=password_reset
"""


def texts_of(root):
    texts = {}
    for path in sorted(root.rglob("*")):
        if ".git" not in path.parts and path.is_file() and path.stat().st_size < LARGEST_FILE:
            data = path.read_bytes()
            if b"\0" not in data:
                texts[path] = data.decode(errors="replace")
    return texts


def masked_values(root, texts):
    secrets = Secrets(root)
    places = [*texts.values(), *(str(path.relative_to(root)) for path in texts)]
    return Counter(text[start:end] for text in places for start, end in secrets.find(text))


def planted(path, text, chance):
    passwords = []

    def fill(setting):
        password = "".join(chance.choices(chance.choice(ALPHABETS), k=chance.choice(LENGTHS)))
        passwords.append(password)
        is_bare = setting[1].endswith("=") or password.isalnum()
        if path.suffix in (".py", ".json") or not is_bare:
            password = f'"{password}"'
        return setting[1] + " " * setting[1].endswith((":", " =")) + password

    return SETTING.sub(fill, text), passwords


def misses(root, texts):
    chance, counts = random.Random(root.name), Counter()
    configs = [path for path in texts if CONFIG.search(str(path)) and not NOT_CONFIG.search(str(path))]
    for _ in range(ROUNDS):
        filled = {path: planted(path, texts[path], chance) for path in configs}
        if (root / "config/application.rb").exists():
            key = chance.randbytes(16).hex()
            filled[root / "config/master.key"] = key, [key]
        for path, (text, _) in filled.items():
            path.write_text(text)
        secrets = Secrets(root)
        for path, (text, passwords) in filled.items():
            masked = secrets.mask(text)
            for password in passwords:
                shown = password[:8] in masked or password[-8:] in masked
                counts.update(planted=1, in_file=shown, in_log=password in secrets.mask(f"denied for {password} at db"))
                if shown and "--show" in sys.argv:
                    print(f"    missed in {path.name}: {password}")
    for path in configs:
        path.write_text(texts[path])
    return counts


def commonest_folder_name(root, texts):
    names = Counter(part for path in texts for part in path.relative_to(root).parts[:-1] if part.isalpha())
    return next((name for name, _ in names.most_common() if len(name) >= len("password")), "garden")


def measure(root):
    for command in (["git", "init", "-q"], ["git", "add", "-A"]):
        subprocess.run(command, cwd=root, check=True, capture_output=True)
    for example in root.rglob(".env.example"):
        shutil.copy(example, example.with_name(".env"))
    texts = texts_of(root)
    started = time.process_time()
    Secrets(root).refresh()
    start_up = time.process_time() - started
    as_it_is = masked_values(root, texts)
    lines = sum(text.count("\n") for text in texts.values())
    print(f"{root.name}: {len(texts)} files, {lines} lines, start-up {start_up * 1000:.0f} ms")
    print(f"  as it is: {len(as_it_is)} values masked in {as_it_is.total()} places")
    if "--show" in sys.argv:
        print(*(f"    {count} x {value[:60]}" for value, count in as_it_is.most_common()), sep="\n")
    counts = misses(root, texts)
    print(f"  planted {counts['planted']}: {counts['in_file']} show in their file, {counts['in_log']} in a log")
    word = commonest_folder_name(root, texts)
    (root / ".env.local").write_text(ORDINARY_ENV.format(word=word))
    print(f"  ordinary words ({word}): {(masked_values(root, texts) - as_it_is).total()} more places masked")


def main():
    for project in (Path(argument) for argument in sys.argv[1:] if argument != "--show"):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["XDG_DATA_HOME"] = folder
            measure(shutil.copytree(project, Path(folder, "copy", project.name), symlinks=True))


if __name__ == "__main__":
    main()
