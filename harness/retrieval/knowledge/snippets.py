"""Shrinks passages to a budget by dropping their least relevant sentences."""

import math
from collections.abc import Callable
from dataclasses import replace

from harness.retrieval.knowledge.index import spaced
from harness.retrieval.knowledge.passages import Passage
from harness.retrieval.knowledge.query import KnowledgeQuery
from harness.retrieval.knowledge.sentences import sentences
from harness.retrieval.text import terms

Measure = Callable[[str], int]
GAP = "…"
BYTES_PER_TOKEN = 3
# A sentence often leans on the one before it, and a value on the line that names it. So each gains these shares of
# its neighbours' relevance.
SHARE_OF_PREVIOUS, SHARE_OF_NEXT = 0.25, 0.125


def rough_tokens(text: str) -> int:
    """For commands and servers, which should not wait for a tokenizer to load."""
    return math.ceil(len(text.encode()) / BYTES_PER_TOKEN)


def fit(passages: list[Passage], query: KnowledgeQuery, budget: int, measure: Measure) -> list[Passage]:
    """Each passage gets an equal share, and what a short one leaves goes to the longer ones."""
    sizes = {passage.id: measure(passage.content) for passage in passages}
    fitted = {}
    for done, passage in enumerate(sorted(passages, key=lambda passage: sizes[passage.id])):
        share, size = budget // (len(passages) - done), sizes[passage.id]
        if size > share:
            passage = replace(passage, snippet=_shrunk(passage.content, size, query, share, measure))
            size = measure(passage.snippet)
        fitted[passage.id] = passage
        budget -= size
    return [fitted[passage.id] for passage in passages]


def _shrunk(text: str, size: int, query: KnowledgeQuery, budget: int, measure: Measure) -> str:
    characters = len(text) * budget // size  # that the budget has room for
    pieces = sentences(text, longest=max(1, characters * 2 // 3))
    own = [_relevance(piece, query) for piece in pieces]
    worth = [
        mine + (before * SHARE_OF_PREVIOUS + after * SHARE_OF_NEXT)
        for before, mine, after in zip([0, *own], own, [*own[1:], 0], strict=False)
    ]
    kept, room = [], budget
    for at in sorted(range(len(pieces)), key=lambda at: -worth[at]):
        cost = measure(pieces[at]) + 1  # and a gap beside it
        if cost <= room:
            kept.append(at)
            room -= cost
    while kept and measure(_joined(pieces, kept)) > budget:
        kept.pop()
    return _joined(pieces, kept)


def _relevance(sentence: str, query: KnowledgeQuery) -> float:
    held = spaced(terms(sentence))
    return sum(concept.weight for concept in query.concepts if any(needle in held for needle in concept.needles))


def _joined(pieces: list[str], kept: list[int]) -> str:
    chosen, parts = set(kept), []
    for at, piece in enumerate(pieces):
        if at in chosen:
            parts.append(piece)
        elif kept and (at == 0 or at - 1 in chosen):
            parts.append(GAP + ("\n" if piece.endswith("\n") else " "))
    return "".join(parts).strip()
