"""`harness`: the app, or the line-mode REPL."""

import argparse
import gc
import sys
from functools import partial

from harness.cli import options
from harness.errors import HarnessError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", metavar="PROMPT", nargs="*", help="a first message")
    parser.add_argument("--plain", action="store_true", help="line mode, for scrollback, slow links and screen readers")
    options.add_session_arguments(parser)


def run(args: argparse.Namespace) -> int:
    settings = options.settings_of(args)
    make_engine, prompt = partial(options.engine_of, args, settings), " ".join(args.prompt) or None
    if args.plain:
        from harness.plain.repl import run_repl

        return run_repl(settings, make_engine, prompt)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise HarnessError("the app needs a terminal; in a pipe or a script, use `harness run PROMPT`")
    gc.disable()  # until the first frame; the app turns it back on
    from harness.tui.app import run_app

    return run_app(settings, make_engine, prompt)
