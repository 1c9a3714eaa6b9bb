"""A list of sessions as text, for `harness sessions` and the REPL."""

import time

from harness.records.text import clip, dollars, printable
from harness.store.session import Summary

TITLE_LENGTH = 200


def session_table(summaries: list[Summary]) -> str:
    if not summaries:
        return "This project has no sessions yet."
    rows = [f"{'id':<18}  {'updated':<16} {'turns':>5} {'steps':>5} {'cost':>8}  title"]
    for summary in summaries:
        updated = time.strftime("%Y-%m-%d %H:%M", time.localtime(summary.updated))
        cost = "" if summary.cost is None else dollars(summary.cost)
        title = clip(f"{summary.title} {summary.problem}", TITLE_LENGTH)
        rows.append(f"{summary.id:<18}  {updated} {summary.turns:>5} {summary.steps:>5} {cost:>8}  {title}")
    return printable("\n".join(rows))
