"""Phrases by which people state rules. They fill the summary at once; no rule depends on being recognised here."""

import re

from harness.records.items import EntryKind

_OPENS_CLAUSE = r"(?:^[\W\d]*|[.,;:!—–] *|\b(?:please|and|but|just|also|you|we|you should|you must) )"
_CUES: dict[EntryKind, str] = {
    "prohibition": (
        rf"{_OPENS_CLAUSE}(?:do not|don['’]?t|never|avoid|stop using|no more)\b"
        r"(?! (?:know|think|see|understand|get|have|mind|worry|remember|forget|care)\b)"
        r"|\b(?:must not|mustn['’]t|must never|may not|off[- ]limits|hands off|not allowed)\b"
        r"|\bstay (?:out of|away from)\b"
        r"|\b(?:leave|keep)\b.{0,80}\b(?:alone|untouched|unchanged|intact|for now|as (?:it is|they are|is))\b"
        r"|\bwithout (?:touching|changing|modifying)\b"
        r"|不要|不能(?:修?改|动|删|用)|不许|不准|不得|禁止|别(?:改|动|碰|删|用)|请勿|切勿"
        r"|ないで|てはいけ|하지 ?마|지 마세요"
        r"|\b(?:no (?:toques|cambies|modifiques|uses|borres)|não (?:mexa|altere|modifique|use))"
        r"|\bnon (?:toccare|modificare)"
        r"|\bne (?:\w+ )?(?:touche|modifie|change|utilise)\w* (?:pas|jamais)|\bne (?:pas|jamais) \w+er\b"
        r"|\bnicht (?:ändern|anfassen|verwenden)|\b(?:ändere|verwende)\b.{0,60}\b(?:nicht|nie)\b"
        r"|\bне (?:трогай|меняй|изменяй|используй)"
    ),
    "decision": (
        r"\b(?:we(?:['’]ve| have)? (?:settled|decided|agreed|chose)|(?:let['’]s|we['’]ll) (?:use|go with))\b"
        rf"|\bfrom (?:now|here) on\b|\bgoing forward\b|{_OPENS_CLAUSE}always\b"
        r"|决定|约定|从现在起|今后|一律|统一使用|必须"
    ),
    "open": r"\btodo\b|\bremember to\b|\bdon['’]?t forget\b|\bstill need to\b|待办|记得|别忘",
}
_KINDS = {kind: re.compile(cue, re.IGNORECASE) for kind, cue in _CUES.items()}
_BINDING = re.compile(r"\b(?:must|shall|never|always|do not|don['’]t|forbidden|frozen)\b|务必|只能", re.IGNORECASE)
_HINTS = re.compile(
    r"\b(?:only|no|not|none|nothing|cannot|should|may|ha(?:s|ve) to|needs? to|required?|rules?|important|ensure|sure"
    r"|before|unless|instead|after all|refrain|prefer|allowed|stays?|please|kein\w*|nicht|nur|pas|jamais|nunca|solo)\b"
    r"|n['’]t\b|^\W*(?:use|keep|ask|stick|follow|write|run|make|put|remember|note|treat)\b|[只不别勿应须要]|规则",
    re.IGNORECASE,
)


def kind_of(sentence: str) -> EntryKind | None:
    return next((kind for kind, cue in _KINDS.items() if cue.search(sentence, 0, 2000)), None)


def reads_as_rule(sentence: str) -> bool:
    return bool(kind_of(sentence) or _BINDING.search(sentence, 0, 2000))


def may_be_rule(sentence: str) -> bool:
    """A far weaker sign, which decides only what is cut last."""
    return bool(_HINTS.search(sentence, 0, 2000)) or reads_as_rule(sentence)
