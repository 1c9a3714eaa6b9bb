"""`harness run`: one headless turn."""

import argparse
import select
import sys

from harness.cli import options
from harness.errors import HarnessError

MAX_PIPED_BYTES = 16 << 20
PIPE_PATIENCE = 3.0  # seconds; callers often leave a pipe open that they never write to


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "prompt", metavar="PROMPT", nargs="*", help="the message; piped input is added, and - waits for it"
    )
    parser.add_argument(
        "-y", "--yes", action="store_true", help="approve edits and commands; without it they are refused"
    )
    parser.add_argument("--json", action="store_true", help="print events as JSON Lines")
    options.add_session_arguments(parser)


def run(args: argparse.Namespace) -> int:
    import asyncio

    from harness.llm import loading
    from harness.plain.headless import run_once

    settings = options.settings_of(args)
    engine = options.engine_of(args, settings, unattended=True, yes=args.yes)
    engine.secrets.refresh()
    loading.warm()  # not earlier: its thread would compete with the imports above, and both would finish later
    typed = " ".join(word for word in args.prompt if word != "-")
    prompt = _with_piped(typed, waits="-" in args.prompt)
    # Piped text may be a slash command's argument, but never a command.
    literal = prompt != typed and not typed.startswith("/")
    return asyncio.run(run_once(engine, prompt, args.json, literal=literal))


def _with_piped(typed: str, waits: bool) -> str:
    from harness.records.marks import fenced
    from harness.workspace.files.reading import decode

    if not sys.stdin or sys.stdin.isatty():
        return typed
    if typed and not waits and not select.select([sys.stdin], [], [], PIPE_PATIENCE)[0]:
        print("harness: nothing came on standard input; add - to wait for it", file=sys.stderr)
        return typed
    data = sys.stdin.buffer.read(MAX_PIPED_BYTES + 1)
    if len(data) > MAX_PIPED_BYTES:
        raise HarnessError(f"piped input may be {MAX_PIPED_BYTES >> 20} MB at most; save it to a file, and name that")
    piped = decode(data).replace("\r\n", "\n").strip("\n")
    if typed and piped.strip():
        return f"{typed}\n\n{fenced(piped)}"
    return typed or piped
