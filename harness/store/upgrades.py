"""Events of earlier formats, read as today's. The stored bytes never change."""

from msgspec.structs import replace

from harness.records.events import EntrySet, Event

PLAN_MODE_IN_FORMAT_1 = "Change anything while plan mode is on; read and propose"


def upgraded(event: Event) -> Event:
    if not isinstance(event, EntrySet) or event.entry.is_statement:
        return event
    entry = event.entry
    if entry.text == PLAN_MODE_IN_FORMAT_1:
        entry = replace(entry, is_plan_mode=True)
    elif entry.quote:  # it was the user's own sentence, and a goal ended with its task
        entry = replace(entry, is_statement=True, scope="task" if entry.kind == "goal" else "session")
    return replace(event, entry=entry)
