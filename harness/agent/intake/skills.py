"""Custom commands and skills: Markdown files whose body reaches the model only when they are used."""

import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from harness.config import config_folder
from harness.errors import HarnessError
from harness.records.text import clip, printable
from harness.workspace.files.reading import read_text

PROJECT_FOLDERS = (".harness", ".claude", ".agents")
SKILL_FILE = "SKILL.md"
MAX_BYTES = 500_000
NAME = re.compile(r"\w[\w.:-]{0,63}")
FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
FIELD = re.compile(r"^([\w-]+):(.*(?:\n(?:[ \t].*)?$)*)", re.MULTILINE)
PLACEHOLDER = re.compile(r"\$(?:ARGUMENTS\b|([1-9])(?!\d|[.,]\d))")  # "$5.00" is a price


@dataclass(frozen=True)
class Skill:
    name: str
    summary: str
    path: Path
    for_model: bool = False  # the model is told of it, and may read it unasked
    usage: str = ""
    problem: str = ""  # why it cannot be used
    within: Path | None = None  # the project that its file must stay in

    def expand(self, arguments: str) -> str:
        """The body, with `$ARGUMENTS` and `$1` to `$9` filled in. Arguments that it does not place come after it."""
        _, body = _read(self.path, self.within)
        arguments = arguments.strip()
        try:
            words = shlex.split(arguments.replace("\\", "\\\\"))
        except ValueError:  # an apostrophe
            words = arguments.split()

        def filled(found: re.Match[str]) -> str:
            if not found[1]:
                return arguments
            return words[int(found[1]) - 1] if int(found[1]) <= len(words) else found[0]

        parts = [PLACEHOLDER.sub(filled, body)]
        if self.path.name == SKILL_FILE:
            folder = self.path.parent.relative_to(self.within) if self.within else self.path.parent
            parts.append(f"(This skill's files are in {folder}/.)")
        placed = {found[1] for found in PLACEHOLDER.finditer(body)}
        if None not in placed and any(str(number) not in placed for number in range(1, len(words) + 1)):
            parts.append(arguments)
        return "\n\n".join(parts)


def discover(root: Path) -> list[Skill]:
    """By name. The project's hide the user's of the same name. A broken file is listed with its `problem`."""
    found: dict[str, Skill] = {}
    for folder, within in [*((root / name, root) for name in PROJECT_FOLDERS), (config_folder(), None)]:
        for path in sorted([*folder.glob("commands/*.md"), *folder.glob(f"skills/*/{SKILL_FILE}")]):
            name = "-".join((path.parent.name if path.name == SKILL_FILE else path.stem).split())
            if NAME.fullmatch(name) and (name not in found or found[name].problem):
                found[name] = _described(Skill(name, "", path, within=within))
    return [found[name] for name in sorted(found)]


def _described(skill: Skill) -> Skill:
    try:
        fields, body = _read(skill.path, skill.within)
    except HarnessError as error:
        return replace(skill, summary=f"broken: {error}", problem=str(error))
    return replace(
        skill,
        summary=clip(printable(fields.get("description") or body.partition("\n")[0].lstrip("# ")), 1024),
        usage=clip(printable(fields.get("argument-hint", "")), 60),
        for_model=skill.path.name == SKILL_FILE and fields.get("disable-model-invocation", "").lower() != "true",
    )


def _read(path: Path, within: Path | None) -> tuple[dict[str, str], str]:
    """The front matter's fields, and the body."""
    if within and path.exists() and not path.resolve().is_relative_to(within.resolve()):
        raise HarnessError(f"{path} is a link to outside the project.")
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise HarnessError(f"{path} is larger than {MAX_BYTES // 1000} KB.")
    text = read_text(path)
    front = FRONT_MATTER.match(text)
    if not front and text.lstrip().startswith("---\n"):
        raise HarnessError(f"{path}: the front matter has no closing ---.")
    if not (body := text[front.end() if front else 0 :].strip()):
        raise HarnessError(f"{path} has no instructions in it.")
    return {key: _value(value.strip()) for key, value in FIELD.findall(front[1] if front else "")}, body


def _value(text: str) -> str:
    """Not a YAML parser's job: files in use hold `description: Use when: ...` and `argument-hint: [a] [b]`."""
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        return text[1:-1].replace('\\"', '"') if text[0] == '"' else text[1:-1].replace("''", "'")
    return re.sub(r"\A[>|][+-]?\s", "", text).strip()
