"""Writes a session's log directly, for tests that need exact figures or thousands of steps."""

import json

from harness.records.events import (
    Assembled,
    Departure,
    Failed,
    ModelChosen,
    Repacked,
    Replied,
    Sent,
    ToolFinished,
    ToolStarted,
    TurnEnded,
    UserSaid,
)
from harness.records.items import Item
from harness.records.manifest import Manifest, Row
from harness.records.messages import ModelInfo, Reply, ToolCall, Usage
from harness.store.catalog import Catalog
from harness.store.session import Session

MODEL = ModelInfo("acme/large", 200_000, input_price=3e-6, output_price=15e-6)
SYSTEM = Item("s1", "prompt", "system prompt", "You are a coding agent.\n" * 150, 900, "always sent")


class Recorder:
    """A token is four characters, and the provider caches whatever extends its last request."""

    def __init__(self, session, info=MODEL):
        self.session, self.info = session, info
        self.now, self.ids, self.turn, self.number = 1_800_000_000.0, 0, 0, 0
        self.items, self.unmanaged, self.cached = [SYSTEM], SYSTEM.tokens, 0
        self.bodies = {}
        self.log(ModelChosen, info)

    def log(self, kind, *values, **named):
        self.now += 1
        self.session.append(kind(*values, **named, time=self.now))

    def add(self, kind, title, text, reason):
        self.ids += 1
        item = Item(f"{'m' if kind == 'message' else 'r'}{self.ids}", kind, title, text, len(text) // 4, reason)
        self.items.append(item)
        self.unmanaged += item.tokens
        return item

    def user(self, text):
        self.turn += 1
        self.log(UserSaid, self.add("message", text, text, "your words"), self.turn)

    def send(self, attempt=1):
        self.number += 1
        messages = [{"role": "system" if item is SYSTEM else "user", "content": item.text} for item in self.items]
        self.bodies[self.number] = body = json.dumps({"model": self.info.name, "messages": messages}).encode()
        self.bodies.pop(self.number - 50, None)
        rows = tuple(Row(item.id, item.layer, item.kind, item.title, item.tokens, item.reason) for item in self.items)
        tokens = tuple(sum(row.tokens for row in rows if row.layer == layer) for layer in range(4))
        manifest = self.session.put_manifest(
            Manifest(rows, self.info.window, tokens, (10_000, 40_000, 100_000, 50_000))
        )
        self.log(Assembled, sum(tokens), self.unmanaged)
        self.log(Sent, self.number, "step", self.info.name, self.session.put_request(body), manifest, tokens, attempt)
        return sum(tokens)

    def reply(self, text="", calls=(), attempt=1):
        tokens, info = self.send(attempt), self.info
        charged = self.cached * info.cache_read + (tokens - self.cached) * info.cache_write
        cost = info.input_price and charged * info.input_price + 50 * info.output_price
        usage, self.cached = Usage(tokens, self.cached, tokens - self.cached, 50, cost), tokens
        self.log(Replied, self.number, "step", Reply(text, calls, usage=usage))

    def call(self, tool, subject, result):
        self.reply(calls=(call := ToolCall(f"c{self.number}", tool, json.dumps({"subject": subject})),))
        self.log(ToolStarted, call.id, tool, subject)
        item = self.add("code" if tool == "read" else "output", subject, result, f"the model ran {tool}")
        self.log(ToolFinished, call.id, tool, subject, item)

    def answer(self, text, attempt=1):
        self.reply(text, attempt=attempt)
        self.log(TurnEnded, "done")

    def fail(self, reason):
        self.send()
        self.log(Failed, self.number, reason)

    def summarise(self, text):
        self.number += 1
        self.bodies[self.number] = body = json.dumps({"messages": [{"role": "user", "content": text}]}).encode()
        self.log(Sent, self.number, "summary", "acme/small", self.session.put_request(body))
        self.log(Replied, self.number, "summary", Reply("[]", usage=Usage(100, cost=self.info.input_price and 0.001)))

    def repack(self, reason):
        before = sum(item.tokens for item in self.items)
        left = tuple(
            Departure(item.id, item.title, item.tokens, "its task ended") for item in self.items if item.layer > 1
        )
        self.items, self.cached = [item for item in self.items if item.layer < 2], SYSTEM.tokens
        self.log(Repacked, reason, (), (), (), left, 0, before, sum(item.tokens for item in self.items))


async def record(root, story, info=MODEL):
    """A closed session, and its recorder."""
    async with Catalog(root).create() as session:
        story(recorder := Recorder(session, info))
        await session.commit()
    return Session(session.path), recorder


def lockout(log):
    """Steps 1-3 are the first turn; 4 fails, 5 is its retry and 6 is a summary call."""
    log.user("Lock an account after 5 bad passwords")
    log.call("read", "auth/[login].py", 'def login():\n\tlimit = "五次"  # C:\\new [/b]\n' + "    pass\n" * 400)
    log.call("bash", "pytest", "\x1b[31m1 failed\x9b2J\n")
    log.answer("Locked.")
    log.user("Now the README")
    log.repack("a new task")
    log.fail("overloaded")
    log.answer("Written.", attempt=2)
    log.summarise("List the decisions")
