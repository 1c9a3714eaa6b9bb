"""A list of sessions as text, for `harness sessions` and the REPL."""

import time

from harness.records.text import clip, dollars, printable
from harness.store.session import Summary


def session_table(summaries: list[Summary]) -> str:
    if not summaries:
        return "This project has no sessions yet."
    rows = [f"{'id':<18}  {'updated':<16} {'turns':>5} {'steps':>5} {'cost':>8}  title"]
    for each in summaries:
        updated = time.strftime("%Y-%m-%d %H:%M", time.localtime(each.updated))
        cost = "" if each.cost is None else dollars(each.cost)
        title = clip(f"{each.title} {each.problem}", 200)
        rows.append(f"{each.id:<18}  {updated} {each.turns:>5} {each.steps:>5} {cost:>8}  {title}")
    return printable("\n".join(rows))
