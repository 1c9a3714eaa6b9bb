"""Reads a typed line as the answer to a question."""

from harness.agent.protocol import Answer, Question

SPELT = {"yes": "y", "no": "n"}


def typed_answer(question: Question, line: str) -> Answer | None:
    """Only a choice's own letter or word is an answer, so a message that was being typed cannot approve anything."""
    word, *rest = line.strip().split(maxsplit=1) or [""]
    for choice in question.choices:
        if rest and not choice.takes_text:
            continue
        if word.lower().rstrip(",") == choice.key.lower():
            return Answer(question.id, choice.id, "".join(rest))
        if SPELT.get(word.lower().rstrip(",.")) == choice.key:
            return Answer(question.id, choice.id, line.strip() if rest else "")  # "no tests, please" needs its "no"
    return None
