"""`harness demo`: a guided session on a sample project, with recorded replies."""

import argparse
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.cli.options import converse

if TYPE_CHECKING:
    from harness.config import Settings
    from harness.demo.guide import Demo


def add_arguments(parser: argparse.ArgumentParser) -> None:
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--plain", action="store_true", help="line mode, without the panes")
    how.add_argument("--print", action="store_true", help="play it through and print it, as happens in a pipe")


def run(args: argparse.Namespace) -> int:
    from harness.demo.stage import demo_settings, staged

    # These signals raise, as Ctrl+C does, so that the sample project's copy is deleted. Front ends replace them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    with staged() as root:
        if args.print or not (sys.stdin.isatty() and sys.stdout.isatty()):
            return _print(_demo(root, demo_settings(output_seconds=1), pace=0))
        settings = demo_settings()
        return converse(settings, lambda: _demo(root, settings), args.plain)


def _demo(root: Path, settings: "Settings", **options: Any) -> "Demo":
    from harness.demo.guide import Demo

    return Demo(root, settings, **options)


def _print(demo: "Demo") -> int:
    import asyncio

    from harness.demo.guide import play_through
    from harness.plain.transcript import Transcript
    from harness.records.events import Event
    from harness.session.protocol import Draft, Signal

    transcript = Transcript(lambda text, _style: print(text, flush=True))

    def show(event: Event | Signal) -> None:
        if isinstance(event, Draft):
            print(f"\n> {event.text}")
        transcript.show(event)

    asyncio.run(play_through(demo, show))
    return 0
