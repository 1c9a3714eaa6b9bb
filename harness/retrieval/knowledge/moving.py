"""A collection names its sources by absolute paths. Those in the project follow it when it moves."""

from pathlib import Path

from msgspec.structs import replace

from harness.retrieval.knowledge.index import Index
from harness.retrieval.knowledge.ledger import Ledger
from harness.retrieval.knowledge.passages import Origin


def current_origins(ledger: Ledger, index: Index, root: Path) -> tuple[Origin, ...]:
    """The origins, after rewriting the collection's paths if the project has moved."""
    setup = ledger.setup()
    old_root = setup.root or _root_by_names(index)
    if not old_root or old_root == str(root):
        return setup.origins

    def moved(path: str) -> str:
        if Path(path).is_relative_to(old_root):
            return str(root / Path(path).relative_to(old_root))
        return path

    origins = tuple(replace(origin, path=moved(origin.path)) for origin in setup.origins)
    ledger.change(root=old_root)  # so that an interrupted move is finished next time
    index.move({(path, table): (moved(path), table) for path, table in index.sources()})
    ledger.change(origins=origins, root=str(root))
    return origins


def _root_by_names(index: Index) -> str:
    """Releases up to 0.1.1 did not record the root, but they named a source in the project relative to it."""
    for (path, table), source in index.sources().items():
        name = source.name
        if table:
            name = name.removesuffix(f":{table}")
        if name == ".":
            return path
        if path.endswith(f"/{name}"):
            return path.removesuffix(f"/{name}")
    return ""
