"""Traces an answer back to the passages that the model was given."""

import re
from dataclasses import dataclass

CODE = re.compile(r"^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)|(`{1,2})[^`\n]+\2", re.DOTALL | re.MULTILINE)
# Not after a name, a bracket or `=`, where it is an index or a list; not before `(`, where it is a link.
CITATIONS = re.compile(r"(?<![\w\])=])(?<!= )(?<!\w\()(?:[\[【]k\d+(?:[,;，、] ?k\d+)*[\]】])+(?!\()", re.ASCII)


@dataclass(frozen=True)
class Trace:
    cited: tuple[str, ...] = ()
    unfounded: tuple[str, ...] = ()
    correction: str = ""  # empty, or what to tell the model


def trace(answer: str, given: set[str], pattern: str) -> Trace:
    """The format check applies only to an answer that had passages to draw on."""
    ids = dict.fromkeys(re.findall(r"k\d+", " ".join(CITATIONS.findall(CODE.sub(" ", answer)))))
    unfounded = tuple(id for id in ids if id not in given)
    faults = []
    if unfounded:
        allowed = ", ".join(f"[{id}]" for id in sorted(given)) or "none"
        faults.append(
            f"Your answer cites {', '.join(f'[{id}]' for id in unfounded)}, which you were never given. "
            f"The passages you may cite are: {allowed}. Drop any claim that they do not support."
        )
    if given and pattern and not re.search(pattern, answer):
        faults.append(f"This project's answers must match the regular expression `{pattern}`, and yours does not.")
    correction = " ".join([*faults, "Give the corrected answer."]) if faults else ""
    return Trace(tuple(id for id in ids if id in given), unfounded, correction)
