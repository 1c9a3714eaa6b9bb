"""Finds a line such as "// ... rest unchanged ..." that a change would put in place of real text.

Its form says that a line may be one. What the change removes around it says whether it is.
"""

import re
from collections.abc import Iterator
from enum import Enum
from itertools import islice

from rapidfuzz import fuzz, process

from harness.records import hunks
from harness.records.items import Hunk
from harness.workspace.files.linediff import changed_blocks
from harness.workspace.files.reading import lines_of

LONGEST_LINE = 200  # characters
MOST_WORDS = 14
FEW_WORDS = 3
NEARBY_LINES = 1  # a blank line or a brace that stays can part a stand-in from what it replaces
SEVERAL_LINES = 3
LEAST_LIKENESS = 75  # per cent; a line that is so like a new one was changed, not lost
MOST_COMPARED = 500  # lines

ELLIPSIS = re.compile(r"\.{3,}|…+|⋯|⋮|\. \. \.")
WORD = re.compile(r"\w+(?:[.'’-]\w+)*(?:\(\))?")
# A comment after code, or a body that is only dots.
REMARK_START = re.compile(r"(?<![^\s{(\[;,>])(?:#|//|/\*|<!--|--\s|\(\*|\{-|%\s|;\s|\{\s*(?:\.{3}|…)\s*\})")
COMMENT_LINE = re.compile(r"\s*(?:#|//|/\*|\*|<!--|--|;|%)")
COMMENT_WORD = re.compile(r"^\s*@?(?:rem|dnl)\b", re.IGNORECASE)
SPREAD = re.compile(r"[\s\[({]*\.\.\.[\w.$]*\w(?:\(.*\))?[\s\])},;]*")  # JavaScript's "...rest,"
NAME_ALONE = re.compile(r"""["']?\w+["']?[,;:]?""", re.ASCII)  # as in a list or an enum
CODE = re.compile(r"""\w\s*=\s*\S|\w\((?!\))|\w\[""")

# Words that point at text which is not there, words that say it stays, and words for the text itself.
POINTING = re.compile(r"rest|remainder|remaining|existing|previous|original|prior|earlier")
STAYING = re.compile(
    r"unchanged|unmodified|untouched|unaltered|omitted|elided|snip|snipped|truncated|brevity|same|as-is|no-changes?"
    r"|as-before|as-above|not-shown"
)
NAMING = re.compile(
    r"code|files?|functions?|methods?|class(?:es)?|imports?|implementations?|logic|contents?|body|lines?|tests?|cases"
    r"|config|configuration|settings|sections?|components?|styles|rules|routes|handlers|fields|properties|props"
    r"|definitions|helpers|module|script|document|text|entries|markup|template|rest|remainder|everything"
)
FILLING = re.compile(
    r"the|of|this|all|and|is|are|as|for|in|to|from|your|remains?|stays?|keeps?|kept|left|leave|goes|go|here|above"
    r"|other|others|else|below|before"
    r"|continues?|follows?|exactly|needed|insert|\d+(?:-\d+)?"
)
IDIOM = re.compile(r"\b(as|no|not) (is|before|above|changes?|shown)\b")
STAYING_ELSEWHERE = re.compile(
    r"(?:其余|其他|其它|原有|现有|剩余).{0,8}(?:不变|省略|代码)|省略|以下同|変更なし|既存のコード|생략|기존 코드"
    r"|unverändert|inchangé|sin cambios|inalterado|invariato|без изменений"
)


class Form(Enum):
    PLAIN = "an ellipsis, with words that say text was left out"
    WORDS = "only such words"
    DOTS = "only an ellipsis, perhaps with a label"


def find_stand_in(old_text: str, new_text: str, suffix: str = "") -> str:
    """The first such line, or nothing."""
    old, new = lines_of(old_text), lines_of(new_text)
    blocks = changed_blocks(old, new)
    all_added = {line.strip() for block in blocks for line in new[block.new_start : block.new_end]}
    for group in hunks.grouped(blocks, NEARBY_LINES):
        removed = [line.strip() for block in group for line in old[block.old_start : block.old_end]]
        gone = [line for line in removed if WORD.search(line) and line not in all_added]
        if not gone:
            continue
        suspects = {line: form for line, form in _suspects(new, group, suffix) if line not in removed}
        if not suspects:
            continue
        added = [line.strip() for block in group for line in new[block.new_start : block.new_end]]
        real = [line for line in added if WORD.search(line) and line not in suspects]
        lost = _without_successor(gone, real)
        for line, form in suspects.items():
            if _replaces_text(form, lost, shrinks_by=len(gone) - len(real)):
                return line
    return ""


def _suspects(new: list[str], group: list[Hunk], suffix: str) -> Iterator[tuple[str, Form]]:
    for block in group:
        for index in range(block.new_start, block.new_end):
            line = new[index].strip()
            form = _form_of(line)
            if form and not _is_syntax(new, index, suffix):
                yield line, form


def _is_syntax(lines: list[str], index: int, suffix: str) -> bool:
    """Three dots are the body of a stub in Python, and the end of a document in YAML."""
    line = lines[index]
    if suffix in (".yml", ".yaml"):
        return line == "..."
    if suffix in (".py", ".pyi") and line.strip() == "..." and index > 0:
        return line != "..." and lines[index - 1].rstrip().endswith((":", '"""', "'''"))
    return False


def _without_successor(gone: list[str], added: list[str]) -> list[str]:
    candidates = added[:MOST_COMPARED]
    lost = (
        line
        for line in gone[:MOST_COMPARED]
        if not process.extractOne(line, candidates, scorer=fuzz.ratio, score_cutoff=LEAST_LIKENESS)
    )
    return list(islice(lost, SEVERAL_LINES))


def _replaces_text(form: Form, lost: list[str], shrinks_by: int) -> bool:
    """The less the form says, the more must be missing."""
    if form is Form.DOTS:
        return shrinks_by >= SEVERAL_LINES
    # A single comment may just have been reworded.
    loses_text = len(lost) >= SEVERAL_LINES or any(not COMMENT_LINE.match(line) for line in lost)
    if form is Form.PLAIN:
        return loses_text or shrinks_by >= SEVERAL_LINES
    return loses_text and shrinks_by > 0


def _form_of(line: str) -> Form | None:
    """Of the whole line, whatever marks stand around its words, or else of a comment that follows code."""
    if len(line) > LONGEST_LINE or SPREAD.fullmatch(line):
        return None
    form = _form_of_remark(COMMENT_WORD.sub("", line))
    comment = REMARK_START.search(line, 1)
    if form or not comment:
        return form
    code = line[: comment.start()]
    is_in_string = any(code.count(quote) % 2 for quote in "\"'`")
    if is_in_string:
        return None
    return _form_of_remark(line[comment.start() :])


def _form_of_remark(remark: str) -> Form | None:
    remark = IDIOM.sub(r"\1-\2", remark.lower())
    words = WORD.findall(remark)
    if len(words) > MOST_WORDS or CODE.search(remark):
        return None
    pieces = ELLIPSIS.split(remark)
    has_dots = len(pieces) > 1
    opens_with_dots = has_dots and not WORD.search(pieces[0])
    ends_with_dots = has_dots and not WORD.search(pieces[-1])
    is_short = len(words) <= FEW_WORDS
    if not has_dots and NAME_ALONE.fullmatch(remark):
        return None
    if _says_only_that(words) or (is_short and STAYING_ELSEWHERE.search(remark)):
        if has_dots:
            return Form.PLAIN
        return Form.WORDS
    if not opens_with_dots:
        if ends_with_dots and words[:1] == ["other"] and is_short:
            return Form.DOTS
        return None
    points = _has(POINTING, words[:2]) or "other" in words[:2]
    if _has(STAYING, words) or STAYING_ELSEWHERE.search(remark) or (points and (ends_with_dots or is_short)):
        return Form.PLAIN
    is_string = remark.lstrip().startswith(('"', "'")) and remark.rstrip(" ,;)").endswith(('"', "'"))
    if (is_short or ends_with_dots or points) and not is_string:
        return Form.DOTS
    return None


def _says_only_that(words: list[str]) -> bool:
    """True of "other methods unchanged", and not of "other values are returned unchanged"."""
    kinds = (POINTING, STAYING, NAMING, FILLING)
    unknown = [word for word in words if not any(kind.fullmatch(word) for kind in kinds)]
    if _has(STAYING, words):
        return not unknown or (len(unknown) == 1 and _has(NAMING, words))
    if "rest" in words[:2] and "of" in words:
        return len(unknown) <= 1
    return not unknown and len(words) > 1 and _has(POINTING, words) and _has(NAMING, words)


def _has(kind: re.Pattern[str], words: list[str]) -> bool:
    return any(kind.fullmatch(word) for word in words)
