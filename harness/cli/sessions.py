"""`harness sessions`: list, rename, delete or import this project's sessions."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="list as JSON")
    parser.set_defaults(act=_list)
    actions = parser.add_subparsers(metavar="ACTION")
    listing = actions.add_parser("list", help="newest first (the default)")
    listing.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="as JSON")
    rename = actions.add_parser("rename", help="give a session a title")
    rename.add_argument("session")
    rename.add_argument("title", nargs="+")
    rename.set_defaults(act=_rename)
    delete = actions.add_parser("delete", help="remove a session and its checkpoints for good")
    delete.add_argument("session", help="its id")
    delete.set_defaults(act=_delete)
    importing = actions.add_parser("import", help="add a session that was exported as JSON Lines")
    importing.add_argument("file", type=Path)
    importing.set_defaults(act=_import)


def run(args: argparse.Namespace) -> int:
    args.act(args)
    return 0


def _list(args: argparse.Namespace) -> None:
    import msgspec

    from harness.plain.sessions import session_table
    from harness.store.catalog import Catalog

    summaries = Catalog(Path.cwd()).summaries()
    if args.json:
        print(msgspec.json.format(msgspec.json.encode(summaries)).decode())
    else:
        print(session_table(summaries))


def _rename(args: argparse.Namespace) -> None:
    import asyncio

    from harness.agent.stored_sessions import rename_session
    from harness.secrets import Secrets
    from harness.store.catalog import Catalog

    asyncio.run(rename_session(Catalog(Path.cwd()), args.session, " ".join(args.title), Secrets(Path.cwd())))


def _delete(args: argparse.Namespace) -> None:
    from harness.agent.stored_sessions import delete_session

    print(f"Deleted {delete_session(Path.cwd(), args.session)}.")


def _import(args: argparse.Namespace) -> None:
    import asyncio

    from harness.store.catalog import Catalog
    from harness.store.transfer import import_file

    print(asyncio.run(import_file(Catalog(Path.cwd()), args.file)).id)
