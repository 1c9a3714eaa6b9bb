"""Exporting, renaming and deleting a session, for the command line, the picker and slash commands alike."""

from pathlib import Path
from typing import Literal

from harness.errors import HarnessError
from harness.records.text import clip, printable
from harness.secrets import Secrets
from harness.store.catalog import Catalog
from harness.store.session import Session

SHORTEST_NAME = 6
LONGEST_TITLE = 200
Format = Literal["markdown", "jsonl"]


async def exported(session: Session, form: Format) -> bytes:
    from harness.store import markdown, transfer

    if form == "jsonl":
        return b"".join([line async for line in transfer.export_lines(session)])
    return markdown.render(session.summary, await session.events()).encode()


async def export_session(session: Session, path: Path, form: Format | None = None, replace: bool = False) -> None:
    """Writes an open session to a new file, by default in the format that the file's name suggests."""
    data = await exported(session, form or ("jsonl" if path.suffix.lower() in (".jsonl", ".json") else "markdown"))
    try:
        with path.open("wb" if replace else "xb") as file:
            file.write(data)
    except FileExistsError:
        raise HarnessError(f"{path} exists already; give another name") from None
    except OSError as error:
        raise HarnessError(f"cannot write {path}: {error.strerror}") from None


def as_title(text: str, secrets: Secrets) -> str:
    title = clip(printable(secrets.mask(text)), LONGEST_TITLE)
    if not title:
        raise HarnessError("a title cannot be empty")
    return title


async def rename_session(catalog: Catalog, name: str, title: str, secrets: Secrets) -> None:
    await catalog.rename(name, as_title(title, secrets))


def delete_session(root: Path, name: str) -> str:
    """Removes a session and its checkpoints, unless it is open somewhere. Returns its whole id."""
    from harness.workspace.checkpoints import Checkpoints

    if len(name) < SHORTEST_NAME:
        raise HarnessError(f"to delete a session, give at least {SHORTEST_NAME} characters of its id")
    catalog = Catalog(root)
    session = catalog.find(name)
    catalog.delete(session)
    Checkpoints(root, session.id).forget()
    return session.id
