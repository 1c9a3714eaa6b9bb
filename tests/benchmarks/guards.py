"""Speed and false positives of the secrets filter, speed of the shell judge, and every limit under a cap.

python -m tests.benchmarks.guards [--show]     --show prints what was masked in the installed packages
"""

import os
import resource
import sys
import sysconfig
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from harness.errors import HarnessError
from harness.secrets import Secrets
from harness.workspace.files.edits import apply, plan_edit, plan_write
from harness.workspace.files.reading import MAX_FILE_BYTES, decode, read_text
from harness.workspace.shell_policy import judge

MEMORY_CAP, CPU_SECONDS_CAP = 2 << 30, 600
COMMANDS = [
    "ls -la",
    "git status",
    "cd src && ls && git diff",
    "pytest -q tests/test_a.py 2>&1 | tail -20",
    "grep -rn 'def login' src --include='*.py' | head",
    'git add -A && git commit -m "Fix the login"',
    "sed -n '1,80p' src/a.py",
]
HOSTILE_TEXT = [
    *("a", "aB3", "://", "://a:", "x://u:pa55word@h ", "A=", "KEY=a1", "key: " + "a1" * 12 + " ", "eyJ", "sk-", "ghp_"),
    *("AKIA", " ", "\n", "hunter2-horse", "[secret:0123456789]", "-----BEGIN PRIVATE KEY-----", "用"),
    *("pass", "password=", "password=aB3x9Qz7 ", 'token="', "a.key ", "garden ", "password: garden\n"),
]
HOSTILE_COMMANDS = [
    *(
        "ls;",
        "ls|",
        "ls&&",
        "(",
        "$(",
        "${",
        "`",
        '"',
        "{a,b}",
        "a ",
        "*/",
        "cat <<E\n",
        "[[ ",
        "if ",
        "\\\n",
        "a=",
        "<",
    ),
    *("$((", "'a'", "-a", "$x", "[", "{", ">a ", "cd src;", "git reset --hard;", "a/"),
]


def seconds(action, *arguments):
    start = time.process_time()
    with suppress(HarnessError):
        action(*arguments)
    return time.process_time() - start


def installed_sources(secrets):
    paths = sorted(Path(sysconfig.get_path("purelib")).rglob("*.py"))
    size = lines = masking = decoding = masked = 0
    for path in paths:
        data = path.read_bytes()
        decoding += seconds(decode, data)
        text = data.decode(errors="replace")
        masking += seconds(secrets.mask, text)
        size, lines = size + len(data), lines + text.count("\n")
        for start, end in secrets.find(text):
            masked += 1
            if "--show" in sys.argv:
                print(f"  {path.name}: {text[max(0, start - 30) : start]!r} {text[start:end][:50]!r}")
    print(f"{len(paths)} files, {lines} lines, {size / 1e6:.0f} MB: {masked} places masked")
    print(f"mask {size / masking / 1e6:.0f} MB/s, decode {size / decoding / 1e6:.0f} MB/s")


def worst(label, action, inputs):
    times = sorted(((seconds(action, text), name) for name, text in inputs), reverse=True)
    print(f"{label}:", ", ".join(f"{time:.2f} s on {name!r}" for time, name in times[:4]))


def edits(root, secrets):
    path = root / "large.txt"
    for count in (2_000, 100_000, MAX_FILE_BYTES // 36):
        text = "".join(f"    value_{n:07} = compute(a, b)\r\n" for n in range(count))
        path.write_text(text, newline="")
        times = {
            "read": seconds(read_text, path),
            "miss": seconds(plan_edit, path, "value_0001000 = compote(a, b)", "x", secrets),
            "rewrite": seconds(plan_write, path, text.replace("value", "other"), secrets) if count < 1e6 else None,
            "edit": seconds(lambda: apply(plan_edit(path, "value_0001000", "x", secrets))),
        }
        print(f"{count} lines:", ", ".join(f"{name} {time * 1000:.0f} ms" for name, time in times.items() if time))


def main():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS_CAP, CPU_SECONDS_CAP))
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_DATA_HOME"] = folder
        root = Path(folder, "project")
        (root / "src").mkdir(parents=True)
        (root / ".env").write_text("DB_PASSWORD=hunter2-horse\nPOSTGRES_PASSWORD=postgres\nPORT=3000\nPW=garden\n")
        secrets = Secrets(root)
        installed_sources(secrets)
        for command in COMMANDS:
            total = sum(seconds(judge, command, root, ["git"]) for _ in range(1000))
            print(f"judge {total:.2f} ms  {command}")
        key = "-----BEGIN PRIVATE KEY-----\n" + "A" * 64 + "\n"
        texts = (
            (start[:5] + unit, start + unit * (10**6 // len(unit))) for unit in HOSTILE_TEXT for start in ("", key)
        )
        worst("masking 1 MB", secrets.mask, texts)
        commands = (
            (start + unit, start + unit * (130_000 // len(unit))) for unit in HOSTILE_COMMANDS for start in ("", "cat ")
        )
        worst("judging 130 KB", lambda command: judge(command, root, []), commands)
        edits(root, secrets)
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")


if __name__ == "__main__":
    main()
