"""Finds the text that an edit means, or explains why it cannot be found."""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from rapidfuzz import fuzz, process

from harness.errors import HarnessError
from harness.secrets import MASK
from harness.workspace.files.linediff import changed_blocks, excerpt
from harness.workspace.files.reading import lines_of

MAX_REPLACEMENTS = 100_000
MAX_LISTED = 20
MASK_LENGTH = len("[secret:0123456789]")


class Match(NamedTuple):
    spans: list[tuple[int, int]]
    replacement: str
    note: str = ""


def find_match(text: str, old: str, new: str, replace_all: bool) -> Match:
    found = _occurrences(text, old, step=len(old) if replace_all else 1)
    starts = list(islice(found, (MAX_REPLACEMENTS if replace_all else MAX_LISTED) + 1))
    if len(starts) > MAX_REPLACEMENTS:
        raise HarnessError(f"The old text occurs more than {MAX_REPLACEMENTS:,} times, the limit for one edit.")
    if len(starts) > 1 and not replace_all:
        raise _ambiguous("occurs", text, starts, ", or set replace_all")
    if not starts:
        return _match_ignoring_whitespace(text, old, new)
    note = f"Replaced {len(starts)} occurrences." if len(starts) > 1 else ""
    return Match([(start, start + len(old)) for start in starts], new, note)


def _occurrences(text: str, old: str, step: int) -> Iterator[int]:
    start = text.find(old)
    while start >= 0:
        whole = not _inside_a_mask(text, start) and not _inside_a_mask(text, start + len(old))
        if whole:
            yield start
        start = text.find(old, start + (step if whole else 1))


def _inside_a_mask(text: str, position: int) -> bool:
    return bool(MASK.search(text, max(0, position - MASK_LENGTH + 1), position + MASK_LENGTH - 1))


def _ambiguous(verb: str, text: str, starts: list[int], hint: str = "") -> HarnessError:
    count = f"more than {MAX_LISTED}" if len(starts) > MAX_LISTED else len(starts)
    numbers = ", ".join(dict.fromkeys(str(text.count("\n", 0, start) + 1) for start in starts[:MAX_LISTED]))
    return HarnessError(
        f"The old text {verb} {count} times, at lines {numbers}. Include more of the lines around it{hint}."
    )


def _match_ignoring_whitespace(text: str, old: str, new: str) -> Match:
    if old.startswith("\n") and new.startswith("\n"):
        old, new = old[1:], new[1:]
    lines, wanted = lines_of(text), lines_of(old)
    squeezed = _squeezed(lines)
    starts = list(islice(_occurrences(squeezed, _squeezed(wanted), step=1), MAX_LISTED + 1)) if old.strip() else []
    if not starts:
        raise HarnessError("The old text is not in the file." + _nearest(lines, wanted))
    if len(starts) > 1:
        raise _ambiguous("is not in the file as given. With other whitespace it occurs", squeezed, starts)
    first = squeezed.count("\n", 0, starts[0])
    actual = lines[first : first + len(wanted)]
    start = sum(map(len, lines[:first])) + first
    end = min(len(text), start + len("\n".join(actual)) + old.endswith("\n"))
    replacement = "\n".join(_adapted(lines_of(new), wanted, actual, uses_tabs=text.count("\n\t") > text.count("\n  ")))
    if new.endswith("\n") and (end < len(text) or text.endswith("\n")):
        replacement += "\n"
    return Match([(start, end)], replacement, "The old text differed in whitespace; the new text follows the file's.")


def _squeezed(lines: list[str]) -> str:
    return "\n".join(["", *(" ".join(line.split()) for line in lines), ""])


def _adapted(new: list[str], wanted: list[str], actual: list[str], uses_tabs: bool) -> list[str]:
    """`new`, changed in the way that turns `wanted` into `actual`. Lines that the edit keeps are the file's own."""
    pairs = [(_indent(ours), _indent(theirs)) for ours, theirs in zip(wanted, actual, strict=True) if ours.strip()]
    our_step = _step([_indent(line) for line in wanted + new if line.strip()])
    theirs = [indent for _, indent in pairs]
    if "\t" in "".join(theirs) or (uses_tabs and not any(theirs)):
        unit = "\t"
    else:
        unit = " " * (_step(theirs) if len(set(theirs)) > 1 or our_step == 1 else our_step)
    # A quotation often starts at its first word, and then that line tells nothing about indentation.
    first, rest = pairs[0], pairs[1:]
    cut_short = not first[0] and rest and _reindented("", dict(rest), our_step, unit) != first[1]
    known = dict(rest if cut_short else pairs)
    if any(known[ours] != indent for ours, indent in rest) or (not cut_short and known[first[0]] != first[1]):
        shown = "\n".join(excerpt(line) for line in actual[:MAX_LISTED])
        raise HarnessError(f"The old text is indented differently from the file, which has:\n{shown}")

    result, at = [], 0
    for block in changed_blocks(wanted, new):
        result += actual[at : block.old_start]
        for number, line in enumerate(new[block.new_start : block.new_end], block.new_start):
            indent = _indent(line)
            adapted = first[1] if number == 0 and indent == first[0] else _reindented(indent, known, our_step, unit)
            result.append(adapted + line[len(indent) :] if line.strip() else "")
        at = block.old_end
    return result + actual[at:]


def _reindented(indent: str, known: dict[str, str], step: int, unit: str) -> str:
    if indent in known:
        return known[indent]
    anchor = min(known, key=lambda other: abs(len(other) - len(indent)))
    levels, spaces = divmod(len(indent) - len(anchor), step)
    base = known[anchor]
    return (base + unit * levels if levels >= 0 else base[: levels * len(unit)]) + " " * spaces


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _step(indents: list[str]) -> int:
    """The characters in one level of indentation."""
    if any("\t" in indent for indent in indents):
        return 1
    gaps = [deeper - shallower for shallower, deeper in pairwise(sorted(set(map(len, indents))))]
    return min((gap for gap in gaps if 2 <= gap <= 8), default=4)


def _nearest(lines: list[str], wanted: list[str]) -> str:
    """The stretch of the file that most resembles `wanted`, with line numbers."""
    probes = sorted(enumerate(wanted), key=lambda probe: -len(probe[1].strip()))[:3]
    stripped = [line.strip()[:200] for line in lines]
    starts = [
        max(0, number - offset)
        for offset, probe in probes
        for _, _, number in process.extract(probe.strip()[:200], stripped, scorer=fuzz.ratio, limit=5, score_cutoff=30)
    ]
    if not starts:
        return " Nothing in it is similar; read it again."
    size = min(len(wanted), MAX_LISTED)
    target = "\n".join(line.strip()[:200] for line in wanted[:size])
    best = max(starts, key=lambda start: fuzz.ratio(target, "\n".join(stripped[start : start + size])))
    shown = range(max(0, best - 2), min(len(lines), best + size + 2))
    return " The nearest lines are:\n" + "\n".join(f"{number + 1}\t{excerpt(lines[number])}" for number in shown)
