"""The request that asks the summary model for entries. It is sent for every message, so each word counts."""

from harness.context import speech
from harness.context.memory import Memory
from harness.context.tracked import TrackedItem
from harness.records.marks import Count, ends_of
from harness.records.messages import Message, Request

PROMPT = """\
You keep a coding session's notes. Read what is new, and answer only with JSON: {"changes": [], "new_task": false}
To add: {"kind", "text", "quote", "scope": "task|session", "paths": [], "confidence": 0-1}
kind: goal (the overall aim, one for each task), decision (a choice, preference or constraint that later work must \
respect), prohibition, open (work put off until later), pin (asked to keep a file in context; text is its path).
text: one plain statement that is clear alone, in the user's language. quote: the user's exact words. \
paths: only files that they forbid changing.
Note only what still binds once this request is done. Not details of the request, one-off instructions, bug reports, \
questions, venting, pasted text or guesses.
To close a note that is finished or overruled: {"id", "state": "done|rejected", "quote"}
new_task: the last message starts separate work, with its own goal. Follow-ups and side questions do not."""
BACKGROUND_TOKENS = 700  # of what the user was answering, less the length of their own words,
LEAST_BACKGROUND = 300  # but at least this
BACKGROUND_ITEMS = 6
LEAST_EXCERPT = 60


def request(memory: Memory, unread: list[TrackedItem], room: int, count: Count) -> Request:
    notes = "\n".join(f"{entry.id} {entry.kind}: {entry.text}" for entry in memory.active_entries())
    notes = ends_of(notes, room // 4, count)
    room -= count(PROMPT) + count(notes)

    said = [each for each in memory.history() if each.item.layer == 1 or each in unread]
    first_new = said.index(unread[0])
    new = _excerpts(said[first_new : said.index(unread[-1]) + 1], room - LEAST_BACKGROUND, count)
    # The shorter a message is, the more it leans on what came before: "A." means nothing alone.
    background_room = max(BACKGROUND_TOKENS - count(new), LEAST_BACKGROUND)
    background = _excerpts(said[:first_new][-BACKGROUND_ITEMS:], background_room, count)

    sections = {"Notes": notes, "Earlier": background, "New": new}
    material = "\n\n".join(f"# {title}\n{body}" for title, body in sections.items() if body)
    return Request((Message("system", PROMPT), Message("user", material)), reused=False)


def _excerpts(said: list[TrackedItem], room: int, count: Count) -> str:
    """Short texts stay whole, and long ones share what is left. Where even that is too little, the oldest go."""
    said = said[-max(room // LEAST_EXCERPT, 1) :]
    texts = {tracked.id: _text(tracked) for tracked in said}
    shortest_first = sorted(texts, key=lambda id: len(texts[id]))
    for done, id in enumerate(shortest_first):
        texts[id] = ends_of(texts[id], max(room // (len(texts) - done), 1), count)
        room -= count(texts[id])
    return "\n".join(texts.values())


def _text(tracked: TrackedItem) -> str:
    if tracked.kind == "message":
        return f"User: {speech.spoken(tracked.item.text) or '(only pasted text)'}"
    return f"Assistant: {tracked.item.text}"
