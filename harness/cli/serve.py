"""`harness serve`: MCP and plain JSON over HTTP, on loopback."""

import argparse
import sys
from contextlib import closing
from pathlib import Path

from harness.errors import HarnessError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8765, help="8765 by default; 0 takes any free port")
    token = parser.add_mutually_exclusive_group()
    token.add_argument("--print-token", action="store_true", help="print the bearer token, and do not serve")
    token.add_argument("--new-token", action="store_true", help="replace the token, at once, and print the new one")
    parser.add_argument("--collection", metavar="NAME", help="with either: the token that opens only this collection")


def run(args: argparse.Namespace) -> int:
    from harness.serve.tokens import Tokens

    tokens = Tokens(Path.cwd())
    if args.print_token or args.new_token:
        print(tokens.issue(args.collection, renew=args.new_token))
        return 0
    if args.collection is not None:
        raise HarnessError("one server serves every collection; --print-token --collection NAME gives one's token")

    import asyncio

    from harness.serve.http import serve
    from harness.serve.service import Service

    def announce(url: str) -> None:
        token = tokens.issue() if sys.stdout.isatty() else "run `harness serve --print-token`"  # keeps it out of logs
        print(f"MCP    {url}/mcp\nJSON   {url}/context?q=QUESTION\nToken  {token}", flush=True)

    with closing(Service(Path.cwd())) as service:
        asyncio.run(serve(service, args.port, announce))
    return 0
