"""Takes in a user's message: its task, its rules, its pins, and the code and knowledge that it calls for."""

import asyncio
import re
import shlex
from contextlib import suppress

from msgspec.structs import replace

from harness.agent.intake import attachments, pins
from harness.agent.intake.rules import Rules
from harness.agent.notes import end_task, note
from harness.context import entries, speech, topics, transient
from harness.context.declarations import declared_pins
from harness.context.repack import IMAGE_TOKENS
from harness.errors import HarnessError
from harness.records.events import Captured, Told, UserSaid
from harness.records.items import Item
from harness.records.marks import fenced, marker
from harness.retrieval.code.symbols import outline
from harness.tools import file_sync
from harness.tools.bench import Bench, count
from harness.workspace.files.naming import named_files
from harness.workspace.files.paths import locate

LONGEST_MESSAGE = 4_000_000  # characters
PAGE_TOKENS = 6000
REFERENCE_SHARE = 0.03  # of L2's budget
MOST_REFERENCE_TOKENS = 400


class Intake:
    def __init__(self, bench: Bench, rules: Rules) -> None:
        self._bench, self._rules = bench, rules

    def accept(self, text: str, typed: str = "") -> Item:
        """Records the message. If this raises, nothing was recorded."""
        bench, memory = self._bench, self._bench.memory
        if len(text) > LONGEST_MESSAGE:
            raise HarnessError(f"A message may hold {LONGEST_MESSAGE:,} characters. Save it to a file, and name that.")
        images = self._images(text)
        message = bench.item("message", text.strip().partition("\n")[0], text, "you said it", memory.new_id("m"))
        message = replace(message, images=images, tokens=message.tokens + IMAGE_TOKENS * len(images))
        named = named_files(bench.root, speech.spoken(message.text)[:4000])
        if bench.managed and not memory.in_turn and topics.opens_task(message.text, memory, self._symbols(named)):
            end_task(bench, "you turned to another task")
        bench.log.record(UserSaid(message, memory.turn + (not memory.in_turn), bench.clean(typed)))
        for entry in entries.heard(message, memory, self._exists) if bench.managed else ():
            note(bench, entry)
        self._rules.touch(named)
        return message

    async def attach(self, message: Item) -> None:
        """What the user named: `@` targets, and pins asked for in plain words."""
        own = "".join(stretch for stretch, is_bulk in speech.stretches(message.text) if not is_bulk)
        mentioned = [target for target in attachments.mentions(own) if not attachments.is_image(target)]
        for target in dict.fromkeys([*mentioned, *declared_pins(message.text)]):
            try:
                if re.match(r"https?://", target, re.IGNORECASE):
                    await self._page(target)
                else:
                    self._rules.touch(await pins.pin(self._bench, target))
            except pins.NotFound as error:
                if re.search(r"\w\.\w+(?::|$)", target):  # @property and @alice are not mistakes
                    self._warn(str(error))
            except HarnessError as error:
                self._warn(str(error))

    async def retrieve(self, message: Item) -> None:
        bench = self._bench
        if not bench.managed:
            return
        found = await asyncio.to_thread(lambda: bench.library.knowledge.lookup(message.text))
        bench.library.report("knowledge", found.problem)
        for passage in found.passages:
            text = f"{marker(f'project knowledge; cite it as [{passage.id}]')} {passage.title} ({passage.source})"
            text = f"{text}\n{fenced(passage.snippet)}"
            held = bench.memory.slots.get(passage.id)
            if not (held and held.item.text == text and held.task == bench.memory.task):
                reason = f"matches {message.id}; from {passage.source}"
                bench.log.record(
                    Captured(bench.item("passage", passage.title, text, reason, passage.id, score=passage.score))
                )
        try:
            await self._references(message)
        except Exception as error:  # the turn can do without references, whatever went wrong
            bench.library.report("code", bench.clean(f"code search failed: {error}"))

    async def _references(self, message: Item) -> None:
        bench, memory = self._bench, self._bench.memory
        hits = await asyncio.to_thread(
            lambda: bench.library.code.retrieve(message.text) if bench.library.code.ready else []
        )
        current = [slot for slot in memory.of_kind("reference", "code", "pin") if slot.task == memory.task or slot.held]
        in_view = {slot.span.path if slot.span else slot.item.title for slot in current}
        spare = bench.settings.context_mode.layers.task.max_files - sum(s.item.kind == "reference" for s in current)
        hits = [hit for hit in hits if hit.path not in in_view][: max(spare, 0)]
        room = min(int(bench.budget.layers[2] * REFERENCE_SHARE), MOST_REFERENCE_TOKENS)
        for rank, hit in enumerate(hits):
            lines, share = [marker(f"may be relevant: {hit.path}")], room // min(2, len(hits) - rank)
            for symbol in hit.symbols:
                line = f"{symbol.first}-{symbol.last} {symbol.signature}"
                if count("\n".join([*lines, line])) > share and len(lines) > 1:
                    break
                lines.append(line)
            signatures = [symbol.signature for symbol in hit.symbols[: len(lines) - 1]]
            as_written = "\n".join(signature + end for signature in signatures for end in ("", ":", " {"))
            quotes = file_sync.quotes_in(bench, shlex.quote(hit.path), as_written)
            item = bench.item("reference", hit.path, "\n".join(lines), hit.reason, score=hit.score, quotes=quotes)
            bench.log.record(Captured(item))
            room -= item.tokens

    async def _page(self, url: str) -> None:
        bench = self._bench
        id, page = bench.memory.new_id("r"), bench.clean(await attachments.fetch_page(url))
        shown = transient.trim(page, id, min(PAGE_TOKENS, bench.budget.window // 4), count, is_log=False)
        original = bench.log.session.put_text(page) if shown != page else ""
        text = f"{marker(f'the page {url}')}\n{fenced(shown)}"
        bench.log.record(Captured(bench.item("passage", url, text, "you brought it in", id, original=original)))

    def _images(self, text: str) -> tuple[str, ...]:
        targets = filter(attachments.is_image, attachments.mentions(text))
        paths = [path for target in targets if (path := locate(self._bench.root, target).path).is_file()]
        return tuple(map(attachments.load_image, paths))

    def _symbols(self, files: list[str]) -> set[str]:
        names: set[str] = set()
        for file in files[:3] if self._bench.memory.turn else ():
            with suppress(HarnessError):
                names.update(symbol.name for symbol in outline(file, self._bench.snapshots.take(file).text))
        return names

    def _exists(self, name: str) -> bool:
        with suppress(HarnessError, OSError):
            place = locate(self._bench.root, name)
            return place.inside and place.name != "." and place.path.exists()
        return False

    def _warn(self, text: str) -> None:
        self._bench.log.record(Told(self._bench.clean(text), "warning"))
