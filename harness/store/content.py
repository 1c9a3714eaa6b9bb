"""Text by hash. A text is cut where its own content says, so texts that share stretches share their storage.

A key names a list of groups, a group is a list of pieces, and all three are stored as text under their hash.
"""

import hashlib
import itertools
import re
import zlib
from collections.abc import Iterable, Iterator

KEY = re.compile(r"\bc-[0-9a-f]{24}\b")
# Where a request's messages, its tool list and the blocks of its working memory begin.
REQUEST_JOINTS = re.compile(r'\{"(?:role|type)": ?"(?:user|assistant|tool|model|function_call)|"tools":|\\n\\n##')
LINES_A_PIECE = 32  # on average
PIECES_A_GROUP = 8


def key_of(text: str) -> str:
    return "c-" + hashlib.sha256(text.encode()).hexdigest()[:24]


def request_pieces(body: str) -> list[str]:
    cuts = [0, *(joint.start() for joint in REQUEST_JOINTS.finditer(body)), len(body)]
    return [body[start:end] for start, end in itertools.pairwise(cuts)]


def text_pieces(text: str) -> list[str]:
    return list(_runs(text.splitlines(keepends=True), LINES_A_PIECE))


def tree(pieces: Iterable[str]) -> tuple[str, dict[str, str]]:
    """The key of the whole, and every node under it."""
    nodes: dict[str, str] = {}

    def keep(text: str) -> str:
        nodes[key := key_of(text)] = text
        return f"{key} "

    groups = _runs([keep(piece) for piece in pieces], PIECES_A_GROUP)
    return keep("".join([keep(group) for group in groups])).strip(), nodes


def _runs(parts: list[str], average: int) -> Iterator[str]:
    checksums = enumerate(map(zlib.crc32, map(str.encode, parts)), 1)
    start = 0
    for end in [end for end, checksum in checksums if not checksum % average]:
        if end - start > average // 4:
            yield "".join(parts[start:end])
            start = end
    if start < len(parts):
        yield "".join(parts[start:])
