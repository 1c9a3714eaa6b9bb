"""Finds the best passages in two steps: FTS5 ranks a narrowed MATCH, and its top rows are scored on every term.

FTS5 scores each row that matches, so a plain OR of a question's words costs time in proportion to the store.
"""

import sqlite3
from dataclasses import dataclass

from harness.config.settings import Weights
from harness.retrieval.knowledge.query import Concept, Query

K1, B = 1.2, 0.75  # BM25's usual constants
EXACT_ROWS = 1000  # up to here, every row with any term is scored
ROWS_PER_TERM = 75
CANDIDATES = 20
SQL = """
SELECT id, title_terms, content_terms, tags_terms FROM passages WHERE id IN
    (SELECT rowid FROM search WHERE search MATCH ? ORDER BY bm25(search, ?, ?, ?) LIMIT ?)
"""


@dataclass(slots=True)
class Row:
    id: int
    score: float
    coverage: float  # the share of the message's weight that it holds; a title, tag or number counts twice
    fields: tuple[str, str, str]


def rank(connection: sqlite3.Connection, query: Query, weights: Weights, limit: int) -> tuple[str, list[Row]]:
    """The MATCH expression, and its candidates with the best first."""
    if not query.concepts:
        return "", []
    total, length = connection.execute("SELECT passages, length FROM totals").fetchone()
    arguments = (weights.title, weights.content, weights.tags, max(CANDIDATES, limit * 3))
    match = " OR ".join([*_narrowed(query.concepts, total), *(phrase.match for phrase in query.phrases)])
    rows = connection.execute(SQL, (match, *arguments)).fetchall()
    if len(rows) < limit and " AND " in match:
        match = " OR ".join([match, *(concept.match for concept in query.concepts[:2])])
        rows = connection.execute(SQL, (match, *arguments)).fetchall()
    scored = (_scored(id, (title, content, tags), query, weights, length / total) for id, title, content, tags in rows)
    return match, sorted((row for row in scored if row.score), key=lambda row: (-row.score, row.id))


def _narrowed(concepts: list[Concept], total: int) -> list[str]:
    """Clauses that match a few hundred rows: rare terms alone, then commoner ones with another term beside them."""
    if len(concepts) == 1 or sum(concept.passages for concept in concepts) <= EXACT_ROWS:
        return [concept.match for concept in concepts]

    def share(others: list[Concept]) -> float:
        return min(1.0, 2 * sum(other.passages for other in others) / total)  # a question's words go together

    clauses = []
    room = float(ROWS_PER_TERM * max(4, len(concepts)))
    for at, concept in enumerate(concepts[:-1]):
        if concept.passages <= room / 3:
            clauses.append(concept.match)
            room -= concept.passages
            continue
        partners = concepts[at + 1 : at + 9]
        while partners[1:] and concept.passages * share(partners) > room:
            partners.pop()
        rows = concept.passages * share(partners)
        required = [concept.match, f"({' OR '.join(partner.match for partner in partners)})"]
        for further in concepts[at + 2 :]:
            if rows > 5 * EXACT_ROWS:
                required.append(further.match)
                rows *= further.passages / total
        clauses.append(f"({' AND '.join(required)})")
        room -= rows
        if room <= 0 or sum(" AND " in clause for clause in clauses) >= max(2, len(concepts) // 3):
            break
    return clauses


def _scored(id: int, fields: tuple[str, str, str], query: Query, weights: Weights, average: float) -> Row:
    """BM25 with field weights, plus phrases, times the share of the terms that the row holds."""
    title, content, tags = fields
    damping = K1 * (1 - B + B * len(content) / average)
    score = held = possible = covered = 0.0
    for concept in query.concepts:
        heading = body = 0.0
        for needle in concept.needles:
            heading += weights.title * title.count(needle) + weights.tags * tags.count(needle)
            body += weights.content * content.count(needle)
        possible += concept.weight
        if heading or body:
            score += concept.weight * (heading + body) * (K1 + 1) / (heading + body + damping)
            held += concept.weight
            telling = heading or concept.needles[0].strip().isdigit()
            covered += 0 if concept.filler else concept.weight * (2 if telling else 1)
    if score:
        text = f"{title}|{content}"
        score += sum(bonus for needle, bonus in query.pairs if needle in text)
        score += sum(phrase.weight for phrase in query.phrases if phrase.needles[0] in text)
    return Row(id, score * held / possible, covered / query.demand if query.demand else 0, fields)
