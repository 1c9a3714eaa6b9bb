"""Whether a message turns to another task. A wrong "no" only costs tokens, so doubt means no."""

import re
from collections.abc import Collection

from harness.context import cues, speech
from harness.context.memory import Memory

SWITCHES = re.compile(
    r"\b(?:(?:new|next|another|different|separate|second) (?:task|topic|issue|bug|problem|thing)|unrelated|moving on"
    r"|switch(?:ing)? (?:gears|topics?)|something (?:else|different))\b"
    r"|新任务|下一个(?:任务|问题)|换个|另一个(?:任务|问题)",
    re.IGNORECASE,
)
CONTINUES = re.compile(
    r"^\W*(?:yes|yeah|yep|no|nope|ok|okay|sure|right|fine|good|great|thanks|sounds|looks|go|continue|proceed|carry on"
    r"|keep going|and|but|or|so|then|actually|wait|hmm|oh|try|why|what about|how about|use|好|对|是|不|可以|行|嗯|那)"
    r"(?![a-z])|\b(?:it|that|this|them|those|these|same|too|also|again|still|instead|your?|the rest|as well)\b"
    r"|\b(?:the (?:plan|list|above|first|second|third|last|next one|other one)|(?:step|option|item|point|phase) #?\w\b)"
    r"|计划|方案|第.步|继续|也|还|这个|那个|它|刚才|上面",
    re.IGNORECASE,
)
CODE_NAME = re.compile(r"[\w.-]+(?:/[\w.-]*\w)+|\w+\.[a-z]{1,4}\b|[a-z]\w*_\w+|[A-Za-z][a-z]+[A-Z]\w*", re.ASCII)
WORD = re.compile(r"[\u3040-\u9fff]{2}|[^\W\d\u3040-\u9fff]{4,}")


def continues(message: str) -> bool:
    """Whether its first words lean on what came before."""
    said = speech.sentences(speech.spoken(message))
    return not said or bool(CONTINUES.search(said[0]) and not SWITCHES.search(said[0]))


def opens_task(message: str, memory: Memory, symbols: Collection[str] = ()) -> bool:
    """`symbols` are words of the message that name a definition in the project."""
    said = speech.sentences(speech.spoken(message))
    dialogue = [slot.item for slot in memory.of_kind("message", "prose") if slot.task == memory.task]
    if not said or not dialogue:
        return False
    opening = said[0]
    if SWITCHES.search(" ".join(said[:2])):
        return True
    was_asked = dialogue[-1].kind == "prose" and re.search(r"[?？]", dialogue[-1].text[-200:])
    if memory.outcome != "done" or was_asked or continues(message) or cues.kind_of(opening):
        return False
    known = " ".join(speech.spoken(item.text) if item.kind == "message" else item.text for item in dialogue).lower()
    words = {word.lower() for word in WORD.findall(opening)}
    if names := {*CODE_NAME.findall(opening), *set(re.findall(r"\w{4,}", opening, re.ASCII)).intersection(symbols)}:
        is_new = any(not re.search(rf"(?<![a-z_]){re.escape(name.lower())}(?![a-z_])", known) for name in names)
        return is_new and len(opening.split()) + len(words) >= 5
    return len(words) >= 4 and sum(word[:5] in known for word in words) * 4 <= len(words)
