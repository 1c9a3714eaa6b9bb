"""Says whose leave it takes to put a secret in a file that did not hold it."""

import re
from enum import IntEnum

from harness.context.memory import Memory
from harness.secrets import Origin, is_secret_file
from harness.secrets.settings import credentials
from harness.session.project import Project
from harness.workspace.files.paths import Place

FILE_NAME = re.compile(r"[\w./-]*\.[A-Za-z][\w-]+")


class Leave(IntEnum):
    FROM_A_PERSON = 0
    FROM_YES = 1  # `--yes` is enough
    GIVEN = 2  # the user typed the value and said where it goes


def leave_for(mask: str, place: Place, project: Project, memory: Memory) -> Leave:
    value = project.secrets.value_of(mask) or ""
    origin = project.secrets.origin_of(value)
    if value in credentials(project.settings):
        origin = Origin.PRIVATE
    is_made_for_secrets = place.inside and is_secret_file(place.name)
    said = "\n".join(each.item.text for each in memory.of_kind("message") if mask in each.item.text)
    if said:
        if _names(said, place):
            return Leave.GIVEN
        if FILE_NAME.search(said) and not is_made_for_secrets:  # they asked for it somewhere else
            return Leave.FROM_A_PERSON
        if is_made_for_secrets:
            return Leave.GIVEN
    if origin == Origin.PRIVATE or (origin == Origin.CONFIG and not is_made_for_secrets):
        return Leave.FROM_A_PERSON
    return Leave.FROM_YES


def listed(masks: list[str]) -> str:
    if len(masks) == 1:
        return masks[0]
    return f"{len(masks)} secrets"


def _names(said: str, place: Place) -> bool:
    names = "|".join(map(re.escape, (place.name, place.path.name)))
    return bool(re.search(rf"(?<![\w./-])(?:\./)?(?:{names})(?![\w/-]|\.\w)", said))
