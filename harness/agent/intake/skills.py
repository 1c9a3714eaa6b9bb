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
SUMMARY_LENGTH = 1024
USAGE_LENGTH = 60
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
            number = int(found[1])
            if number <= len(words):
                return words[number - 1]
            return found[0]

        parts = [PLACEHOLDER.sub(filled, body)]
        if self.path.name == SKILL_FILE:
            parts.append(f"(This skill's files are in {self._folder()}/.)")
        if not _places_all(body, len(words)):
            parts.append(arguments)
        return "\n\n".join(parts)

    def _folder(self) -> Path:
        if self.within:
            return self.path.parent.relative_to(self.within)
        return self.path.parent


def _places_all(body: str, word_count: int) -> bool:
    placed = {found[0] for found in PLACEHOLDER.finditer(body)}
    return "$ARGUMENTS" in placed or all(f"${number}" in placed for number in range(1, word_count + 1))


def discover(root: Path) -> list[Skill]:
    """By name. The project's hide the user's of the same name. A broken file is listed with its `problem`."""
    found: dict[str, Skill] = {}
    in_project = [(root / name, root) for name in PROJECT_FOLDERS]
    for folder, within in [*in_project, (config_folder(), None)]:
        for path in sorted([*folder.glob("commands/*.md"), *folder.glob(f"skills/*/{SKILL_FILE}")]):
            name = _name_of(path)
            is_taken = name in found and not found[name].problem
            if NAME.fullmatch(name) and not is_taken:
                found[name] = _described(Skill(name, "", path, within=within))
    return [found[name] for name in sorted(found)]


def _name_of(path: Path) -> str:
    name = path.stem
    if path.name == SKILL_FILE:
        name = path.parent.name
    return "-".join(name.split())


def _described(skill: Skill) -> Skill:
    try:
        fields, body = _read(skill.path, skill.within)
    except HarnessError as error:
        return replace(skill, summary=f"broken: {error}", problem=str(error))
    first_line = body.partition("\n")[0].lstrip("# ")
    is_for_user_only = fields.get("disable-model-invocation", "").lower() == "true"
    return replace(
        skill,
        summary=clip(printable(fields.get("description") or first_line), SUMMARY_LENGTH),
        usage=clip(printable(fields.get("argument-hint", "")), USAGE_LENGTH),
        for_model=skill.path.name == SKILL_FILE and not is_for_user_only,
    )


def _read(path: Path, within: Path | None) -> tuple[dict[str, str], str]:
    """The front matter's fields, and the body."""
    if within and path.exists() and not path.resolve().is_relative_to(within.resolve()):
        raise HarnessError(f"{path} is a link to outside the project.")
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise HarnessError(f"{path} is larger than {MAX_BYTES // 1000} KB.")
    text = read_text(path)
    front = FRONT_MATTER.match(text)
    fields = {}
    if front:
        fields = {key: _value(value.strip()) for key, value in FIELD.findall(front[1])}
        text = text[front.end() :]
    elif text.lstrip().startswith("---\n"):
        raise HarnessError(f"{path}: the front matter has no closing ---.")
    body = text.strip()
    if not body:
        raise HarnessError(f"{path} has no instructions in it.")
    return fields, body


def _value(text: str) -> str:
    """Not a YAML parser's job: files in use hold `description: Use when: ...` and `argument-hint: [a] [b]`."""
    has_equal_ends = len(text) > 1 and text[0] == text[-1]
    if has_equal_ends and text[0] == '"':
        return text[1:-1].replace('\\"', '"')
    if has_equal_ends and text[0] == "'":
        return text[1:-1].replace("''", "'")
    return re.sub(r"\A[>|][+-]?\s", "", text).strip()
