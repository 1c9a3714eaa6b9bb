"""Turns a message into what to look for: terms with their synonyms and prefixes, names and quoted phrases."""

import math
import re
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from harness.retrieval.knowledge.common_words import says
from harness.retrieval.knowledge.index import passage_count, passages_with, spaced
from harness.retrieval.text import UNSPACED_WORD, terms

Phrase = tuple[str, ...]
Synonyms = tuple[tuple[str, ...], ...]

MOST_TERMS = 64
QUOTED = re.compile(r'"([^"\n]{3,200})"|“([^”\n]{2,200})”|「([^」\n]{2,200})」|`([^`\n]{3,200})`')
NAME = re.compile(r"(?<= )[A-Z]\w+(?: [A-Z]\w+){1,3}\b|\b\w+(?:[./-]\w+){1,3}\b", re.ASCII)
STARRED = re.compile(r"(?<![\w*])(\w{2,})\*(?!\S)")


@dataclass(frozen=True, slots=True)
class Concept:
    """One thing that the user asked about, in any of its spellings."""

    match: str  # in FTS5's syntax
    needles: tuple[str, ...]  # the same, as substrings of a row's stored terms
    passages: int  # how many hold it, at most
    weight: float
    says: float = 1  # how much of that weight tells what the message is about


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    concepts: list[Concept]  # the rarest first
    phrases: list[str]  # quoted phrases and names, in FTS5's syntax
    bonuses: list[tuple[str, float]]  # needles for those and for neighbouring words, and what each adds to a score
    demand: float  # the weight that a passage holds if it answers the whole message
    total: int  # passages in the store


def rarity(passages: int, total: int) -> float:
    """BM25's inverse document frequency, in the form that is never negative."""
    return math.log((total + 1) / (min(passages, total) + 0.5))


def parse(connection: sqlite3.Connection, message: str, synonyms: Synonyms) -> Query:
    total = passage_count(connection)

    def concept(spellings: Sequence[Phrase], share: float = 1) -> Concept:
        passages = sum(min(passages_with(connection, term) for term in phrase) for phrase in spellings)
        match = " OR ".join(_quoted(phrase) for phrase in spellings)
        needles = tuple(map(spaced, spellings))
        weight = rarity(passages, total) * (1 if share else 0.6)
        return Concept(f"({match})" if spellings[1:] else match, needles, passages, weight, share)

    said = terms(message)
    unique = list(dict.fromkeys(said))
    unique = unique if len(unique) <= MOST_TERMS else unique[: MOST_TERMS // 2] + unique[-MOST_TERMS // 2 :]
    telling = {term: says(term) for term in unique} if any(map(says, unique)) else dict.fromkeys(unique, 1.0)
    starred = {term for word in STARRED.findall(message) for term in terms(word)[-1:]}
    found: dict[str, Concept] = {}
    for group in _groups(synonyms):
        if used := [phrase for phrase in group if spaced(phrase) in spaced(said)]:
            found |= dict.fromkeys((term for phrase in used for term in phrase), concept(group))
    unknown = 0.0
    for term in unique:
        each = found.get(term) or concept([(term,)], telling[term])
        unspaced = UNSPACED_WORD.match(term)
        may_be_cut_short = len(term) == 1 if unspaced else len(term) > 3 and term.isalpha() and each.says == 1
        if term in starred or (may_be_cut_short and not each.passages):
            passages = passages_with(connection, term, prefix=True)
            each = Concept(
                f"{_quoted([term])}*",
                (f" {term}",),
                passages,
                rarity(passages, total) * (1 if term in starred else 0.7),
            )
        if each.passages:
            found[term] = each
        else:
            found.pop(term, None)
            unknown += each.says * (0.35 if unspaced else 1)  # many bigrams straddle two words

    boosts = {tuple(terms(name)): 0.25 for name in NAME.findall(message)[:4]}
    boosts |= {tuple(terms("".join(groups))): 2.0 for groups in QUOTED.findall(message)[:4]}
    phrases = [phrase for phrase in boosts if phrase[1:] and all(term in found for term in phrase)]
    pairs = [pair for pair in dict.fromkeys(pairwise(said)) if pair[0] in found and pair[1] in found][:MOST_TERMS]
    bonuses = [(spaced(phrase), boosts[phrase] * sum(found[term].weight for term in phrase)) for phrase in phrases]
    bonuses += [(spaced(pair), min(found[term].weight for term in pair) / 4) for pair in pairs]
    concepts = sorted(set(found.values()), key=lambda each: (each.passages, each.match))
    weights = sorted([each.weight * each.says for each in concepts], reverse=True)
    # A long message is about several things, so no passage is expected to hold all of it.
    demand = sum(weights[:6]) + 0.3 * sum(weights[6:]) + min(unknown, 3) * rarity(1, total)
    return Query(message.strip(), concepts, [_quoted(phrase) for phrase in phrases], bonuses, demand, total)


def _quoted(phrase: Sequence[str]) -> str:
    """An FTS5 string, which is never read as an operator. No term holds a quote."""
    return f'"{" ".join(phrase)}"'


@lru_cache(maxsize=8)
def _groups(synonyms: Synonyms) -> list[list[Phrase]]:
    return [list(dict.fromkeys(filter(None, (tuple(terms(word)) for word in group)))) for group in synonyms]
