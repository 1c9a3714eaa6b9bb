"""The entry point: chooses a command, runs it, and turns its errors into an exit status."""

import argparse
import io
import os
import sys

from harness.cli.commands import COMMANDS, command
from harness.errors import HarnessError

# As a shell reports them: 128 plus the signal's number.
INTERRUPTED = 130
PIPE_CLOSED = 141


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a locale may not have every character
    try:
        status = dispatch(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit would fail too
        status = PIPE_CLOSED
    except (HarnessError, OSError) as error:
        from harness.records.text import printable

        print(f"harness: {printable(str(error))}", file=sys.stderr)
        status = 1
    except KeyboardInterrupt:
        status = INTERRUPTED
    sys.exit(status)


def dispatch(words: list[str]) -> int:
    if words == ["--version"]:
        from importlib.metadata import version

        print(f"harness {version('harness')}")
        return 0
    if words == ["help"]:
        words = ["--help"]
    if words and words[0] in COMMANDS:
        name, words = words[0], words[1:]
        parser = argparse.ArgumentParser(f"harness {name}", description=COMMANDS[name])
    else:
        name = "chat"
        listing = "\n".join(f"  {command:<12}{summary}" for command, summary in COMMANDS.items())
        parser = argparse.ArgumentParser(
            "harness",
            description="A terminal coding agent that treats context as working memory.",
            epilog=f"commands (each takes --help):\n{listing}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
    command(name).add_arguments(parser)
    return int(command(name).run(parser.parse_args(words)))
