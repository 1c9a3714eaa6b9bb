"""Finds the best passages in two steps: FTS5 ranks a narrowed MATCH, and its top rows are scored on every term.

FTS5 scores each row that matches, so a plain OR of a question's words costs time in proportion to the store.
"""

import math
import sqlite3
from dataclasses import dataclass

from harness.config.settings import Weights
from harness.retrieval.knowledge.query import Concept, KnowledgeQuery, rarity

K1, B = 1.2, 0.75  # BM25's usual constants
EXACT_ROWS = 1000  # up to here, every row with any term is scored
ROWS_PER_TERM = 60
PARTNER_PASSAGES = 6000
MOST_EXPECTED_ROWS = 3 * EXACT_ROWS  # above this, a clause requires a further term
CO_OCCURRENCE = 2  # a question's words go together about twice as often as chance would have it
CANDIDATES = 20
CANDIDATES_PER_RESULT = 3
SAME_TITLE_BOOST = 2
PROMINENT_COVERAGE = 1.5  # for a term in a heading, or a number
MOST_COVERING_PHRASES = 2
PHRASES_PER_RARE_TERM = 5  # this many matched phrases cover as much as one term that is in a single passage
NEARLY_ALL = 0.99  # allows for rounding
SQL = """
SELECT id, title_terms, content_terms, tags_terms FROM passages WHERE id IN
    (SELECT rowid FROM search WHERE search MATCH ? ORDER BY bm25(search, ?, ?, ?) LIMIT ?)
"""
SAME_TITLE = """
SELECT id, title_terms, content_terms, tags_terms FROM passages
WHERE lower(rtrim(title, '?？. ')) = lower(rtrim(?, '?？. ')) LIMIT 10
"""


@dataclass(slots=True)
class ScoredRow:
    id: int
    score: float
    coverage: float  # the share of the message's weight that it holds; headings, numbers and phrases count extra
    fields: tuple[str, str, str]


def rank(
    connection: sqlite3.Connection, query: KnowledgeQuery, weights: Weights, limit: int
) -> tuple[str, list[ScoredRow]]:
    """The MATCH expression, and its candidates with the best first."""
    if not query.concepts:
        return "", []
    total, length = connection.execute("SELECT passages, length FROM totals").fetchone()
    arguments = (weights.title, weights.content, weights.tags, max(CANDIDATES, limit * CANDIDATES_PER_RESULT))
    match = " OR ".join([*_narrowed(query.concepts, total), *query.phrases])
    rows = connection.execute(SQL, (match, *arguments)).fetchall()
    if len(rows) < limit and " AND " in match:
        match = " OR ".join([match, *(concept.match for concept in query.concepts[:2])])
        rows = connection.execute(SQL, (match, *arguments)).fetchall()
    # In a FAQ, titles may differ only in stop words, which are not indexed. So whole titles are compared too.
    is_question = query.text.count(" ") > 1 and weights.title > weights.content
    titled = connection.execute(SAME_TITLE, (query.text,)).fetchall() if is_question else []
    average_length = max(1, length / total)
    scored = []
    for fields in {*rows, *titled}:
        row = _scored(fields[0], fields[1:], query, weights, average_length)
        if fields in titled:
            row.score *= SAME_TITLE_BOOST
            row.coverage = math.inf
        scored.append(row)
    return match, sorted((row for row in scored if row.score), key=lambda row: (-row.score, row.id))


def _narrowed(concepts: list[Concept], total: int) -> list[str]:
    """Clauses that match a few hundred rows: the rarest terms alone, the next rarest with another term beside them.

    Naming a term costs a pass over its passages, so a common one is named once at most.
    """
    if len(concepts) == 1 or _sum(concepts) <= EXACT_ROWS:
        return [concept.match for concept in concepts]
    room = ROWS_PER_TERM * max(4, len(concepts))
    rest, clauses = list(concepts), []
    while len(rest) > 1 and rest[0].passages <= room / 3:  # no single term may take more than a third of the room
        room -= rest[0].passages
        clauses.append(rest.pop(0).match)
    if len(rest) == 1:
        return clauses

    def rows(anchors: list[Concept], partners: list[Concept]) -> float:
        """About how many rows hold an anchor and a partner."""
        return _sum(anchors) * min(1.0, CO_OCCURRENCE * _sum(partners) / total)

    # The anchors are the rarest third of the terms, or fewer if even one partner would give too many rows.
    count = min(max(2, len(concepts) // 3), len(rest) - 1)
    while count > 1 and rows(rest[:count], rest[count : count + 1]) > room * 2:
        count -= 1
    anchors, partners = rest[:count], rest[count:]
    while len(partners) > 1 and (rows(anchors, partners) > room or _sum(partners) > PARTNER_PASSAGES):
        partners.pop()
    required, expected = [_any(anchors), _any(partners)], rows(anchors, partners)
    for further in rest[count + len(partners) :]:
        if expected > MOST_EXPECTED_ROWS:
            required.append(further.match)
            expected *= further.passages / total
    clauses.append(f"({' AND '.join(required)})")
    return clauses + [f"({anchors[at].match} AND {_any(anchors[at + 1 :])})" for at in range(count - 1)]


def _sum(concepts: list[Concept]) -> int:
    return sum(concept.passages for concept in concepts)


def _any(concepts: list[Concept]) -> str:
    match = " OR ".join(concept.match for concept in concepts)
    if len(concepts) > 1:
        return f"({match})"
    return match


def _scored(
    id: int, fields: tuple[str, str, str], query: KnowledgeQuery, weights: Weights, average: float
) -> ScoredRow:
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
        possible += concept.weight
        frequency = heading + body
        if frequency:
            score += concept.weight * frequency * (K1 + 1) / (frequency + damping)
            held += concept.weight
            is_number = concept.needles[0][1].isdigit()  # a needle begins with a space
            prominence = PROMINENT_COVERAGE if heading or is_number else 1
            covered += concept.weight * concept.says * prominence
    text = f"{title}|{content}"
    bonuses = [bonus for needle, bonus in query.bonuses if needle in text]
    if score and bonuses:
        score += sum(bonuses)
        if covered:
            covered += min(len(bonuses), MOST_COVERING_PHRASES) * rarity(1, query.total) / PHRASES_PER_RARE_TERM
    if names_a_subject and in_title > NEARLY_ALL * query.demand:  # the title holds the whole message
        covered = math.inf
    coverage = covered / query.demand if query.demand else 0
    return ScoredRow(id, score * math.sqrt(held / possible), coverage, fields)
