import json
from pathlib import Path

from harness.config import Settings, settings
from harness.retrieval.knowledge.base import Knowledge
from harness.retrieval.knowledge.passages import Origin

SAMPLES = Path(__file__).parent / "samples"
HANDBOOK = SAMPLES / "handbook.md"


def holding(root, *paths, collection=None, **options) -> Knowledge:
    knowledge = Knowledge(root, Settings(knowledge=settings.KnowledgeSettings(**options)), collection)
    assert not knowledge.collection.add([Origin(str(path)) for path in paths]).failures
    return knowledge


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def records(path: Path, rows) -> Path:
    return write(path, "".join(json.dumps({"title": title, "content": content}) + "\n" for title, content in rows))


def titles(found) -> list[str]:
    assert not found.problem
    return [passage.title for passage in found.passages]


def pdf(*pages: str) -> bytes:
    """A PDF with one line of text on each page."""
    kids = " ".join(f"{4 + 2 * at} 0 R" for at in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    objects.append("<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>")
    for at, text in enumerate(pages):
        stream = f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET"
        page = f"/MediaBox[0 0 612 792]/Resources<</Font<</F1 3 0 R>>>>/Contents {5 + 2 * at} 0 R"
        objects += [f"<</Type/Page/Parent 2 0 R{page}>>", f"<</Length {len(stream)}>>stream\n{stream}\nendstream"]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()
