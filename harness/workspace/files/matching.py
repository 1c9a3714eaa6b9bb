"""Finds the text that an edit means, or explains why it cannot be found."""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from rapidfuzz import fuzz, process

from harness.errors import HarnessError
from harness.secrets import MASK
from harness.workspace.files import lookalikes
from harness.workspace.files.linediff import changed_blocks, excerpt
from harness.workspace.files.reading import lines_of

MAX_REPLACEMENTS = 100_000
MAX_LISTED = 20
MASK_LENGTH = len("[secret:0123456789]")
INDENT_STEPS = range(2, 9)
USUAL_INDENT_STEP = 4
# To find the nearest lines, the longest lines of the old text are each compared with every line of the file.
PROBE_LINES = 3
HITS_FOR_A_PROBE = 5
LEAST_SIMILARITY = 30  # per cent
COMPARED_CHARS = 200
CONTEXT_LINES = 2


class Match(NamedTuple):
    spans: list[tuple[int, int]]
    replacement: str
    note: str = ""


def find_match(text: str, old: str, new: str, replace_all: bool) -> Match:
    exact = _match_exactly(text, old, new, replace_all)
    if exact:
        return exact
    spelling = _only_spelling(text, old)
    if spelling is None or "".join(spelling.tokens) == old:
        return _match_ignoring_whitespace(text, old, new)
    new = lookalikes.respelt(old, new, spelling)
    old = "".join(spelling.tokens)
    match = _match_exactly(text, old, new, replace_all) or _match_ignoring_whitespace(text, old, new)
    note = f"{match.note} The old text differed in quotes, dashes or the like; the file's were kept."
    return match._replace(note=note.lstrip())


def _only_spelling(text: str, old: str) -> lookalikes.Spelling | None:
    found = lookalikes.spellings(text, old, MAX_REPLACEMENTS)
    if not found:
        return None
    if any(each.tokens != found[0].tokens for each in found):
        starts = [each.start for each in found]
        raise _ambiguous("is not in the file as given. With other quotes or dashes it occurs", text, starts)
    return found[0]


def _match_exactly(text: str, old: str, new: str, replace_all: bool) -> Match | None:
    if replace_all:
        starts = list(islice(_occurrences(text, old, step=len(old)), MAX_REPLACEMENTS + 1))
    else:  # overlapping occurrences are ambiguous too
        starts = list(islice(_occurrences(text, old, step=1), MAX_LISTED + 1))
    if len(starts) > MAX_REPLACEMENTS:
        raise HarnessError(f"The old text occurs more than {MAX_REPLACEMENTS:,} times, the limit for one edit.")
    if len(starts) > 1 and not replace_all:
        raise _ambiguous("occurs", text, starts, ", or set replace_all")
    if not starts:
        return None
    note = ""
    if len(starts) > 1:
        note = f"Replaced {len(starts)} occurrences."
    return Match([(start, start + len(old)) for start in starts], new, note)


def _occurrences(text: str, old: str, step: int) -> Iterator[int]:
    start = text.find(old)
    while start >= 0:
        if _inside_a_mask(text, start) or _inside_a_mask(text, start + len(old)):
            start = text.find(old, start + 1)
        else:
            yield start
            start = text.find(old, start + step)


def _inside_a_mask(text: str, position: int) -> bool:
    return bool(MASK.search(text, max(0, position - MASK_LENGTH + 1), position + MASK_LENGTH - 1))


def _ambiguous(verb: str, text: str, starts: list[int], hint: str = "") -> HarnessError:
    count = str(len(starts))
    if len(starts) > MAX_LISTED:
        count = f"more than {MAX_LISTED}"
    numbers = ", ".join(dict.fromkeys(str(text.count("\n", 0, start) + 1) for start in starts[:MAX_LISTED]))
    return HarnessError(
        f"The old text {verb} {count} times, at lines {numbers}. Include more of the lines around it{hint}."
    )


def _match_ignoring_whitespace(text: str, old: str, new: str) -> Match:
    if old.startswith("\n") and new.startswith("\n"):
        old, new = old[1:], new[1:]
    lines, wanted = lines_of(text), lines_of(old)
    squeezed = _squeezed(lines)
    starts = []
    if old.strip():
        starts = list(islice(_occurrences(squeezed, _squeezed(wanted), step=1), MAX_LISTED + 1))
    if not starts:
        raise HarnessError("The old text is not in the file." + _nearest(lines, wanted))
    if len(starts) > 1:
        raise _ambiguous("is not in the file as given. With other whitespace it occurs", squeezed, starts)
    first = squeezed.count("\n", 0, starts[0])
    actual = lines[first : first + len(wanted)]
    start = sum(map(len, lines[:first])) + first
    end = start + len("\n".join(actual))
    if old.endswith("\n") and end < len(text):
        end += 1
    uses_tabs = text.count("\n\t") > text.count("\n  ")
    replacement = "\n".join(_adapted(lines_of(new), wanted, actual, uses_tabs))
    if new.endswith("\n") and (end < len(text) or text.endswith("\n")):
        replacement += "\n"
    return Match([(start, end)], replacement, "The old text differed in whitespace; the new text follows the file's.")


def _squeezed(lines: list[str]) -> str:
    return "\n".join(["", *(" ".join(line.split()) for line in lines), ""])


def _adapted(new: list[str], wanted: list[str], actual: list[str], uses_tabs: bool) -> list[str]:
    """`new`, changed in the way that turns `wanted` into `actual`. Lines that the edit keeps are the file's own."""
    pairs = [(_indent(ours), _indent(theirs)) for ours, theirs in zip(wanted, actual, strict=True) if ours.strip()]
    our_step = _step([_indent(line) for line in wanted + new if line.strip()])
    unit = _file_unit([indent for _, indent in pairs], our_step, uses_tabs)
    # A quotation often starts at its first word, and then that line tells nothing about indentation.
    first, rest = pairs[0], pairs[1:]
    is_cut_short = bool(rest) and not first[0] and _reindented("", dict(rest), our_step, unit) != first[1]
    telling = pairs
    if is_cut_short:
        telling = rest
    known = dict(telling)
    if any(known[ours] != theirs for ours, theirs in telling):
        shown = "\n".join(excerpt(line) for line in actual[:MAX_LISTED])
        raise HarnessError(f"The old text is indented differently from the file, which has:\n{shown}")

    result, at = [], 0
    for block in changed_blocks(wanted, new):
        result += actual[at : block.old_start]
        for number, line in enumerate(new[block.new_start : block.new_end], block.new_start):
            indent = _indent(line)
            if not line.strip():
                result.append("")
            elif number == 0 and indent == first[0]:
                result.append(first[1] + line.removeprefix(indent))
            else:
                result.append(_reindented(indent, known, our_step, unit) + line.removeprefix(indent))
        at = block.old_end
    return result + actual[at:]


def _file_unit(indents: list[str], our_step: int, uses_tabs: bool) -> str:
    """One level of the file's indentation, judged by the indents of the matched lines."""
    if "\t" in "".join(indents) or (uses_tabs and not any(indents)):
        return "\t"
    if len(set(indents)) > 1 or our_step == 1:
        return " " * _step(indents)
    return " " * our_step  # lines at one level do not show the file's step


def _reindented(indent: str, known: dict[str, str], step: int, unit: str) -> str:
    if indent in known:
        return known[indent]
    anchor = min(known, key=lambda other: abs(len(other) - len(indent)))
    levels, spaces = divmod(len(indent) - len(anchor), step)
    base = known[anchor]
    if levels < 0:
        return base[: levels * len(unit)] + " " * spaces
    return base + unit * levels + " " * spaces


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _step(indents: list[str]) -> int:
    """The characters in one level of indentation."""
    if any("\t" in indent for indent in indents):
        return 1
    gaps = [deeper - shallower for shallower, deeper in pairwise(sorted(set(map(len, indents))))]
    return min((gap for gap in gaps if gap in INDENT_STEPS), default=USUAL_INDENT_STEP)


def _nearest(lines: list[str], wanted: list[str]) -> str:
    """The stretch of the file that most resembles `wanted`, with line numbers."""
    probes = sorted(enumerate(wanted), key=lambda probe: -len(probe[1].strip()))[:PROBE_LINES]
    stripped = [_comparable(line) for line in lines]
    starts = []
    for offset, probe in probes:
        hits = process.extract(
            _comparable(probe), stripped, scorer=fuzz.ratio, limit=HITS_FOR_A_PROBE, score_cutoff=LEAST_SIMILARITY
        )
        starts += [max(0, number - offset) for _, _, number in hits]
    if not starts:
        return " Nothing in it is similar; read it again."
    size = min(len(wanted), MAX_LISTED)
    target = "\n".join(map(_comparable, wanted[:size]))
    best = max(starts, key=lambda start: fuzz.ratio(target, "\n".join(stripped[start : start + size])))
    shown = range(max(0, best - CONTEXT_LINES), min(len(lines), best + size + CONTEXT_LINES))
    return " The nearest lines are:\n" + "\n".join(f"{number + 1}\t{excerpt(lines[number])}" for number in shown)


def _comparable(line: str) -> str:
    return line.strip()[:COMPARED_CHARS]
