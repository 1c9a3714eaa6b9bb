"""One search of an open index: parse, rank, keep what is relevant, and say why."""

import sqlite3
from dataclasses import dataclass

from harness.config.settings import Weights
from harness.retrieval.knowledge.index import read_passage
from harness.retrieval.knowledge.passages import Passage
from harness.retrieval.knowledge.query import KnowledgeQuery, rarity
from harness.retrieval.knowledge.ranking import ScoredRow, rank

# Raw BM25 scores depend on the size of the store, so relevance is judged by shares.
ASKED_COVERAGE, UNASKED_COVERAGE = 0.1, 0.3
SHARE_OF_BEST = 0.25
SMALL_STORE = 50  # passages
SMALL_STORE_CHANCE, LARGE_STORE_CHANCE = 0.5, 2  # the weight that a passage holds by chance, in rare terms


@dataclass(frozen=True)
class SearchResult:
    passages: list[Passage]
    debug: str


def unasked_coverage(query: KnowledgeQuery) -> float:
    """How much of a message a passage must hold to be put in front of the model unasked.

    A few common words meet by chance, and more often in a large store, so a message that says little needs more.
    """
    if not query.demand:
        return 1
    rare_terms = SMALL_STORE_CHANCE if query.total <= SMALL_STORE else LARGE_STORE_CHANCE
    chance = rare_terms * rarity(1, query.total)
    return UNASKED_COVERAGE * (1 + chance / query.demand)


def find(
    connection: sqlite3.Connection, query: KnowledgeQuery, weights: Weights, limit: int, coverage: float
) -> SearchResult:
    match, rows = rank(connection, query, weights, limit)
    lines = [
        f"MATCH {match or '(no term of the message is in the store)'}",
        f"weights: title {weights.title:g}, content {weights.content:g}, tags {weights.tags:g}",
        "passages with each term: " + ", ".join(f"{each.match} {each.passages}" for each in query.concepts),
        f"rows: {len(rows)} candidates",
    ]
    kept: list[Passage] = []
    for row in rows[: limit * 2 + 2]:  # spare rows replace copies, and show what just missed
        if len(kept) == limit:
            verdict = "below the top"
        elif row.coverage < coverage:
            verdict = "too little of the message" if coverage <= 1 else "the message says too little"
        elif kept and row.score < kept[0].score * SHARE_OF_BEST:
            verdict = "far behind the best"
        else:
            passage = read_passage(connection, row.id, round(row.score, 3))
            if passage is None:
                continue
            if any((passage.title, passage.content) == (other.title, other.content) for other in kept):
                verdict = "a copy"
            else:
                verdict = "kept"
                kept.append(passage)
        coverage_shown = f"{min(row.coverage, 1):.0%}"
        lines.append(f"  k{row.id}  score {row.score:.3f}  holds {coverage_shown}  {_matched(row, query)}  {verdict}")
    return SearchResult(kept, "\n".join(lines))


def _matched(row: ScoredRow, query: KnowledgeQuery) -> str:
    needles = [needle for concept in query.concepts for needle in concept.needles]
    held = ([" ".join(needle.split()) for needle in needles if needle in text] for text in row.fields)
    named = zip(("title", "content", "tags"), held, strict=True)
    return " ".join(f"{name}({', '.join(found)})" for name, found in named if found)
