"""Finds the best passages in two steps: FTS5 ranks a narrowed MATCH, and its top rows are scored on every term.

FTS5 scores each row that matches, so a plain OR of a question's words costs time in proportion to the store.
"""

import math
import sqlite3
from dataclasses import dataclass

from harness.config.settings import Weights
from harness.retrieval.knowledge.query import Concept, Query, rarity

K1, B = 1.2, 0.75  # BM25's usual constants
EXACT_ROWS = 1000  # up to here, every row with any term is scored
ROWS_PER_TERM = 60
PARTNER_PASSAGES = 6000
CANDIDATES = 20
SQL = """
SELECT id, title_terms, content_terms, tags_terms FROM passages WHERE id IN
    (SELECT rowid FROM search WHERE search MATCH ? ORDER BY bm25(search, ?, ?, ?) LIMIT ?)
"""
SAME_TITLE = """
SELECT id, title_terms, content_terms, tags_terms FROM passages
WHERE lower(rtrim(title, '?？. ')) = lower(rtrim(?, '?？. ')) LIMIT 10
"""


@dataclass(slots=True)
class Row:
    id: int
    score: float
    coverage: float  # the share of the message's weight that it holds; headings, numbers and phrases count extra
    fields: tuple[str, str, str]


def rank(connection: sqlite3.Connection, query: Query, weights: Weights, limit: int) -> tuple[str, list[Row]]:
    """The MATCH expression, and its candidates with the best first."""
    if not query.concepts:
        return "", []
    total, length = connection.execute("SELECT passages, length FROM totals").fetchone()
    arguments = (weights.title, weights.content, weights.tags, max(CANDIDATES, limit * 3))
    match = " OR ".join([*_narrowed(query.concepts, total), *query.phrases])
    rows = connection.execute(SQL, (match, *arguments)).fetchall()
    if len(rows) < limit and " AND " in match:
        match = " OR ".join([match, *(concept.match for concept in query.concepts[:2])])
        rows = connection.execute(SQL, (match, *arguments)).fetchall()
    # A question that is itself a title, as in a FAQ, is told from its neighbours by words that are not indexed.
    is_question = query.text.count(" ") > 1 and weights.title > weights.content
    titled = connection.execute(SAME_TITLE, (query.text,)).fetchall() if is_question else []
    scored = []
    for fields in {*rows, *titled}:
        scored.append(row := _scored(fields[0], fields[1:], query, weights, max(1, length / total)))
        if fields in titled:
            row.score, row.coverage = row.score * 2, math.inf
    return match, sorted((row for row in scored if row.score), key=lambda row: (-row.score, row.id))


def _narrowed(concepts: list[Concept], total: int) -> list[str]:
    """Clauses that match a few hundred rows: the rarest terms alone, the next rarest with another term beside them.

    Naming a term costs a pass over its passages, so a common one is named once at most.
    """
    if len(concepts) == 1 or _sum(concepts) <= EXACT_ROWS:
        return [concept.match for concept in concepts]
    room = ROWS_PER_TERM * max(4, len(concepts))
    rest, clauses = list(concepts), []
    while rest[1:] and rest[0].passages <= room / 3:
        room -= rest[0].passages
        clauses.append(rest.pop(0).match)
    if len(rest) == 1:
        return clauses

    def rows(anchors: list[Concept], partners: list[Concept]) -> float:
        return _sum(anchors) * min(1.0, 2 * _sum(partners) / total)  # twice chance: a question's words go together

    count = min(max(2, len(concepts) // 3), len(rest) - 1)
    while count > 1 and rows(rest[:count], rest[count : count + 1]) > room * 2:
        count -= 1
    anchors, partners = rest[:count], rest[count:]
    while partners[1:] and (rows(anchors, partners) > room or _sum(partners) > PARTNER_PASSAGES):
        partners.pop()
    required, expected = [_any(anchors), _any(partners)], rows(anchors, partners)
    for further in rest[count + len(partners) :]:
        if expected > EXACT_ROWS * 3:
            required.append(further.match)
            expected *= further.passages / total
    clauses.append(f"({' AND '.join(required)})")
    return clauses + [f"({anchors[at].match} AND {_any(anchors[at + 1 :])})" for at in range(count - 1)]


def _sum(concepts: list[Concept]) -> int:
    return sum(concept.passages for concept in concepts)


def _any(concepts: list[Concept]) -> str:
    match = " OR ".join(concept.match for concept in concepts)
    return f"({match})" if concepts[1:] else match


def _scored(id: int, fields: tuple[str, str, str], query: Query, weights: Weights, average: float) -> Row:
    """BM25 with field weights, plus phrases, lowered for the terms that the row lacks."""
    title, content, tags = fields
    damping = K1 * (1 - B + B * len(content) / average)
    headings = title + tags
    score = held = possible = covered = 0.0
    in_title, names_a_subject = 0.0, False
    for concept in query.concepts:
        heading = body = 0.0
        for needle in concept.needles:
            body += weights.content * content.count(needle)
            if needle in headings:
                heading += weights.title * title.count(needle) + weights.tags * tags.count(needle)
                if needle in title:
                    in_title += concept.weight * concept.says
                    names_a_subject |= concept.says == 1
        possible += (weight := concept.weight)
        if frequency := heading + body:
            score += weight * frequency * (K1 + 1) / (frequency + damping)
            held += weight
            covered += weight * concept.says * (1.5 if heading or concept.needles[0][1].isdigit() else 1)
    text = f"{title}|{content}"
    if score and (bonuses := [bonus for needle, bonus in query.bonuses if needle in text]):
        score += sum(bonuses)
        covered += min(len(bonuses), 2) * rarity(1, query.total) / 5 if covered else 0
    if names_a_subject and in_title > 0.99 * query.demand:  # the title holds the whole message
        covered = math.inf
    return Row(id, score * math.sqrt(held / possible), covered / query.demand if query.demand else 0, fields)
