"""The entry point. Each command is a module with `add_arguments(parser)` and `run(args) -> int`."""

import argparse
import importlib
import io
import os
import sys
from types import ModuleType

from harness.errors import HarnessError

COMMANDS = {
    "run": "one headless turn",
    "inspect": "show what the model saw at a step",
    "sessions": "list, rename, delete or import sessions",
    "export": "write a session as Markdown or JSON Lines",
    "replay": "play an exported session back, with its panes",
    "demo": "a guided session with recorded replies; needs no key",
    "search": "search the project's code",
    "index": "build or update the code index",
    "kb": "manage and search project knowledge",
    "mcp": "serve search and recall over MCP on stdio",
    "serve": "serve search and recall over HTTP on loopback",
    "doctor": "check the set-up",
    "config": "show settings, or trust this project's",
    "completion": "print a shell completion script",
}


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a locale may not have every character
    try:
        status = dispatch(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    except (HarnessError, OSError) as error:
        from harness.records.text import printable

        print(f"harness: {printable(str(error))}", file=sys.stderr)
        status = 1
    except KeyboardInterrupt:
        status = 130
    sys.exit(status)


def dispatch(words: list[str]) -> int:
    if words == ["--version"]:
        from importlib.metadata import version

        print(f"harness {version('harness')}")
        return 0
    words = ["--help"] if words == ["help"] else words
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


def command(name: str) -> ModuleType:
    return importlib.import_module(f"harness.cli.{name}")
