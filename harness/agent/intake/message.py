"""Takes in a user's message: its pins, and the code and knowledge that it calls for."""

import asyncio
import re

from msgspec.structs import replace

from harness.agent.intake import attachments, mentions, pins, references, targets
from harness.agent.intake.rules import Rules
from harness.context import speech, trimming
from harness.context.declarations import declared_pins
from harness.context.dialogue import IMAGE_TOKENS
from harness.errors import HarnessError
from harness.records.events import Captured, Told, UserSaid
from harness.records.items import Item
from harness.records.marks import fenced, marker
from harness.tools.bench import Bench, count
from harness.workspace.files.naming import named_files
from harness.workspace.files.paths import locate

LONGEST_MESSAGE = 4_000_000  # characters
PAGE_TOKENS = 6000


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
        bench.log.record(UserSaid(message, memory.turn + (not memory.in_turn), bench.clean(typed)))
        self._rules.touch(named_files(bench.root, speech.spoken(message.text)[:4000]))
        return message

    async def attach(self, message: Item) -> None:
        """What the user named: `@` targets, and pins asked for in plain words."""
        own = "".join(stretch for stretch, is_bulk in speech.stretches(message.text) if not is_bulk)
        declared = list(dict.fromkeys(declared_pins(message.text)))
        for target in declared:
            try:
                self._rules.touch(await pins.pin(self._bench, target))
            except HarnessError as error:
                self._warn(str(error))
        for target in attachments.mentions(own):
            if not attachments.is_image(target) and target not in declared:
                await self._look_at(target)

    async def _look_at(self, target: str) -> None:
        if re.match(r"https?://", target, re.IGNORECASE):
            try:
                await self._page(target)
            except HarnessError as error:
                self._warn(str(error))
            return
        try:
            self._rules.touch(await mentions.look_at(self._bench, target))
        except HarnessError as error:
            looks_like_file = re.search(r"\w\.\w+(?::|$)", target)  # @property and @alice are not mistakes
            if looks_like_file or not isinstance(error, targets.NotFound):
                self._warn(f"Cannot attach {target}: {error}")

    async def retrieve(self, message: Item) -> None:
        bench = self._bench
        if not bench.managed:
            return
        found = await asyncio.to_thread(lambda: bench.library.knowledge.lookup(message.text))
        bench.library.report("knowledge", found.problem)
        for passage in found.passages:
            text = f"{marker(f'project knowledge; cite it as [{passage.id}]')} {passage.title} ({passage.source})"
            text = f"{text}\n{fenced(passage.snippet)}"
            held = bench.memory.items.get(passage.id)
            if not (held and held.item.text == text and held.task == bench.memory.task):
                reason = f"matches {message.id}; from {passage.source}"
                bench.log.record(
                    Captured(bench.item("passage", passage.title, text, reason, passage.id, score=passage.score))
                )
        try:
            await references.bring(bench, message)
        except Exception as error:  # the turn can do without references, whatever went wrong
            bench.library.report("code", bench.clean(f"code search failed: {error}"))

    async def _page(self, url: str) -> None:
        bench = self._bench
        id, page = bench.memory.new_id("r"), bench.clean(await attachments.fetch_page(url))
        shown = trimming.trim(page, id, min(PAGE_TOKENS, bench.budget.window // 4), count, is_log=False)
        original = bench.log.session.put_text(page) if shown != page else ""
        text = f"{marker(f'the page {url}')}\n{fenced(shown)}"
        bench.log.record(Captured(bench.item("passage", url, text, "you brought it in", id, original=original)))

    def _images(self, text: str) -> tuple[str, ...]:
        targets = filter(attachments.is_image, attachments.mentions(text))
        paths = [path for target in targets if (path := locate(self._bench.root, target).path).is_file()]
        return tuple(map(attachments.load_image, paths))

    def _warn(self, text: str) -> None:
        self._bench.log.record(Told(self._bench.clean(text), "warning"))
