"""What must happen together when a session goes."""

from pathlib import Path

from harness.store.catalog import Catalog


def delete_session(root: Path, name: str) -> str:
    """Removes a session and its checkpoints, unless it is open somewhere. Returns its whole id."""
    from harness.workspace.checkpoints import Checkpoints

    catalog = Catalog(root)
    session = catalog.find(name)
    catalog.delete(session)
    Checkpoints(root, session.id).forget()
    return session.id
