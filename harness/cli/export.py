"""`harness export`: a session as Markdown to read, or as JSON Lines to import or replay."""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("session", nargs="?", help="a session's id, or a part of it (default: the latest)")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="a new file (default: stdout)")
    parser.add_argument(
        "--format", choices=["markdown", "jsonl"], help="default: jsonl for a .jsonl file, else markdown"
    )
    parser.add_argument("--json", dest="format", action="store_const", const="jsonl", help="the same as --format jsonl")
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")


def run(args: argparse.Namespace) -> int:
    import asyncio

    asyncio.run(_export(args))
    return 0


async def _export(args: argparse.Namespace) -> None:
    from harness.agent.stored_sessions import export_session, exported
    from harness.store.catalog import Catalog

    async with Catalog(Path.cwd()).find(args.session) as session:
        if args.output:
            await export_session(session, args.output, args.format, args.force)
        else:
            sys.stdout.buffer.write(await exported(session, args.format or "markdown"))
