"""`harness index`: builds or updates the code index."""

import argparse
import sys
from pathlib import Path

from harness.records.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--lexical", action="store_true", help="leave the embeddings for later")


def run(args: argparse.Namespace) -> int:
    from contextlib import closing

    from harness.config import load_settings
    from harness.retrieval.code.index import CodeIndex

    with closing(CodeIndex(Path.cwd(), load_settings(Path.cwd()))) as index:
        index.update(progress=lambda done, total: show_progress(f"indexing {done}/{total}"))
        show_progress("")
        print(printable(index.status()))
    return 0


def show_progress(text: str) -> None:
    """Rewrites one line of a terminal."""
    if sys.stderr.isatty():
        print(f"\r\x1b[K{printable(text)}", end="", file=sys.stderr, flush=True)
