"""`harness replay`: an exported session, played back in the app."""

import argparse
from pathlib import Path

from harness.cli.options import converse
from harness.errors import HarnessError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="from `harness export --format jsonl`")
    parser.add_argument("--speed", type=float, default=1, metavar="N", help="a multiple of the usual speed")
    parser.add_argument("--plain", action="store_true", help="line by line, without the panes")


def run(args: argparse.Namespace) -> int:
    import asyncio
    import tempfile

    from harness.config import load_settings
    from harness.frontend.replay import Replay, Scratch
    from harness.store.transfer import import_file

    if not args.speed > 0:
        raise HarnessError("--speed must be more than 0")
    root = Path.cwd()
    settings = load_settings(root)
    with tempfile.TemporaryDirectory(prefix="harness-replay-") as folder:
        catalog = Scratch(Path(folder))
        session = asyncio.run(import_file(catalog, args.file))
        return converse(settings, lambda: Replay(root, settings, catalog, session, args.speed), args.plain, replay=True)
