"""`harness completion`: a script that completes commands and flags in the user's shell."""

import argparse
from pathlib import Path

from harness.cli import chat
from harness.cli.commands import COMMANDS, command


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=["bash", "zsh"])


def run(args: argparse.Namespace) -> int:
    import shtab

    parser = argparse.ArgumentParser("harness")
    chat.add_flags(parser)  # without its prompt, which would take the place of the commands
    commands = parser.add_subparsers()
    for name, summary in COMMANDS.items():
        command(name).add_arguments(commands.add_parser(name, help=summary))
    _offer_files(parser)
    print(shtab.complete(parser, args.shell))
    return 0


def _offer_files(parser: argparse.ArgumentParser) -> None:
    import shtab

    for action in parser._actions:
        if isinstance(action.choices, dict):
            for inner in action.choices.values():
                _offer_files(inner)
        elif action.type is Path or str(action.metavar).startswith(("PATH", "FILE")):
            vars(action)["complete"] = shtab.FILE
