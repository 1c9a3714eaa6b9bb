"""Real passages and real questions, from manuals that Debian ships.

    apt-get download linux-doc-6.1 python3.11-doc perl-doc; for each in *.deb; do dpkg -x $each MANUALS; done

A heading that is a question becomes a query, and the text under it is the answer. So the manuals' authors wrote both.
"""

import gzip
import json
import re
from pathlib import Path

from harness.retrieval.knowledge import sentences

HEADING = re.compile(r"^(?:=head\d +(.+)|(\S.*)\n([=\-~^*+#\"'])\3{3,} *)$", re.MULTILINE)


def manuals(folder: Path):
    """Files with questions come first, so that a corpus of any size holds every answer that fits."""
    paths = [*folder.rglob("*.pod"), *folder.rglob("python3*/**/*.rst.txt")]
    paths += [path for kind in ("rst", "txt", "yaml") for path in folder.rglob(f"Documentation/**/*.{kind}.gz")]
    paths += folder.rglob("*.3perl.gz")
    files = {path.resolve() for path in paths if path.is_file()}
    for path in sorted(files, key=lambda path: ("faq" not in str(path).lower(), path)):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        yield path.name.partition(".")[0], data.decode(errors="replace")


def build(folder: Path, target: Path, size: int, titled: bool) -> list[tuple[str, set[str]]]:
    """Writes `size` passages as JSON Lines, and returns each question with the keys of its answer.

    Unless `titled`, an answer loses its heading, and can be found only by its own words.
    """
    questions: dict[str, set[str]] = {}
    count = 0
    with target.open("w") as out:
        for name, text in manuals(folder):
            headings = list(HEADING.finditer(text))
            starts = [(name, 0), *((found[1] or found[2], found.end()) for found in headings)]
            for (title, start), end in zip(starts, [*(found.start() for found in headings), len(text)], strict=True):
                asked = title.strip().endswith("?") and len(title.split()) > 3
                for content in _passages(text[start:end]):
                    record = {"id": f"p{count}", "title": name if asked and not titled else title, "tags": name}
                    print(json.dumps(record | {"content": content}), file=out)
                    if asked:
                        questions.setdefault(title.strip(), set()).add(record["id"])
                    if (count := count + 1) == size:
                        return list(questions.items())
    raise SystemExit(f"the manuals hold only {count} passages")


def _passages(text: str):
    """Paragraphs, joined up to about 300 characters."""
    held = ""
    for paragraph in [*text.split("\n\n"), None]:
        if held.strip() and (paragraph is None or len(held) > 300):
            yield from (content for _, content in sentences.passages(held))
            held = ""
        held += f"\n\n{paragraph}"
