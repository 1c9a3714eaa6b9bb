"""Saying that a masked value is no secret, and taking that back."""

import re
from collections.abc import Collection

from harness.agent.slash.command import SlashCommand, SlashContext
from harness.errors import HarnessError
from harness.secrets import MASK

MASK_START = re.compile(r"(?:\[?secret:)?([0-9a-f]{4,10})")
HOW_TO = "/unmask MASK says that one is no secret; its first four characters will do. /mask MASK takes that back."


async def unmask(context: SlashContext, given: str) -> None:
    runtime = context.runtime
    secrets = runtime.project.secrets
    if not given:
        _show_list(context)
        return
    mask = _meant(context, given, runtime.masks.names)
    value = secrets.value_of(mask)
    if value is None and mask not in runtime.masks.names:
        raise HarnessError("Nothing like that is masked. /unmask lists what is.")
    secrets.exemptions.add(mask)
    runtime.snapshots.keep_only(())  # so that files in view are masked anew
    if value is not None:
        runtime.tell_model("No secret", f"The user says that {mask} is no secret. It stands for: {value}")
    context.answer(f"{mask} is no longer masked in this project. /mask {mask} takes that back.")


async def mask_again(context: SlashContext, given: str) -> None:
    exemptions = context.runtime.project.secrets.exemptions
    mask = _meant(context, given, exemptions.masks)
    if mask not in exemptions.masks:
        raise HarnessError("Nothing like that was unmasked. /unmask lists what was.")
    exemptions.remove(mask)
    context.runtime.snapshots.keep_only(())
    context.answer(f"{mask} is masked from now on.")


def _meant(context: SlashContext, given: str, among: Collection[str]) -> str:
    """The user may give the mask, the start of its hash, the name beside it, or the value."""
    whole = MASK.search(given)
    if whole:
        return whole[0]
    names = context.runtime.masks.names
    matches = [mask for mask in list(among) if names.get(mask) == given]
    start = MASK_START.fullmatch(given)
    if start:
        matches += [mask for mask in list(among) if mask.startswith(f"[secret:{start[1]}")]
    if len(matches) > 1:
        raise HarnessError(f"That could be {' or '.join(matches)}.")
    if matches:
        return matches[0]
    return context.runtime.project.secrets.mask_of(given)


def _show_list(context: SlashContext) -> None:
    masks, exempt = context.runtime.masks, context.runtime.project.secrets.exemptions.masks
    lines = [masks.label(mask) for mask in list(masks.names) if mask not in exempt]
    lines += [f"{masks.label(mask)} (unmasked)" for mask in sorted(exempt)]
    if lines:
        context.show_page("Masked values", "\n".join([*lines, "", HOW_TO]))
    else:
        context.answer("Nothing has been masked in this session.")


COMMANDS = (
    SlashCommand("unmask", "[MASK]", "Say that a masked value is no secret, or list them", unmask, waits_for_turn=True),
    SlashCommand("mask", "MASK", "Take an /unmask back", mask_again, waits_for_turn=True),
)
