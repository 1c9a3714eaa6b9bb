"""`harness`: the app, or the line-mode REPL."""

import argparse

from harness.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", metavar="PROMPT", nargs="*", help="a first message")
    add_flags(parser)


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--plain", action="store_true", help="line mode, for scrollback, slow links and screen readers")
    options.add_session_arguments(parser)


def run(args: argparse.Namespace) -> int:
    settings = options.settings_of(args)
    return options.converse(settings, lambda: options.engine_of(args, settings), args.plain, " ".join(args.prompt))
