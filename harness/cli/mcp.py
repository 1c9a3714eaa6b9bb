"""`harness mcp`: the MCP server on stdio."""

import argparse
from contextlib import closing
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--collection", metavar="NAME", help="offer only this collection's knowledge")
    parser.add_argument("--root", type=Path, metavar="FOLDER", help="the project, for clients that start elsewhere")


def run(args: argparse.Namespace) -> int:
    from harness.errors import HarnessError
    from harness.retrieval.knowledge.collection import collection_name
    from harness.serve.service import Access, Service
    from harness.serve.tools import mcp_server

    root = (args.root or Path.cwd()).expanduser().resolve()
    if not root.is_dir():
        raise HarnessError(f"{root} is not a folder")
    access = Access()
    if args.collection is not None:
        access = Access(collection_name(args.collection))
    with closing(Service(root)) as service:
        mcp_server(service, lambda _: access, whole_project=not access.collection).run()
    return 0
