"""One open session, with all that belongs to it."""

import asyncio
import re
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from harness.agent import notes
from harness.agent.approvals import Approvals
from harness.agent.intake import pins
from harness.agent.intake.message import Intake
from harness.agent.intake.rules import Rules
from harness.agent.journal import EventLog
from harness.agent.launch import Launch
from harness.agent.loop.calls import Calls
from harness.agent.loop.models import ModelClient
from harness.agent.loop.summary import Summariser
from harness.agent.protocol import Draft, Notice, Signal
from harness.agent.questions import Questions
from harness.config import Settings, cache_folder
from harness.context.memory import Memory
from harness.context.repack import repack, tool_tokens
from harness.errors import HarnessError
from harness.llm import tokens
from harness.llm.model import Model
from harness.records.events import EntrySet, Event, ModelChosen, Repacked, Told, TurnEnded, Withdrawn
from harness.records.items import Item
from harness.records.messages import ToolSpec
from harness.records.text import thousands
from harness.retrieval.project import Retrieval
from harness.secrets import Secrets
from harness.store.session import Session
from harness.tools import file_sync
from harness.tools.bench import Bench, count
from harness.tools.mcp_client import McpClients
from harness.tools.registry import tools_for
from harness.workspace.checkpoints import Checkpoints
from harness.workspace.exec.processes import Processes
from harness.workspace.files.snapshots import Snapshots

NO_MODEL = "No model is chosen. Use /model NAME, or set a provider's key and start again."


@dataclass
class Project:
    """What outlives a session."""

    root: Path
    settings: Settings
    launch: Launch
    secrets: Secrets
    library: Retrieval
    processes: Processes
    mcp: McpClients


class Conversation:
    def __init__(
        self, project: Project, session: Session, memory: Memory, publish: Callable[[list[Event | Signal]], None]
    ) -> None:
        root, settings, self._launch = project.root, project.settings, project.launch
        self.journal = EventLog(session, memory, publish)
        self.questions = Questions(self.journal.signal, project.secrets.mask, self._launch.unattended)
        self.approvals = Approvals(root, settings.permissions, self.journal.memory, self.questions, self._launch.yes)
        self.bench = Bench(
            root,
            settings,
            project.secrets,
            project.library,
            project.processes,
            project.mcp,
            self.journal,
            self.approvals,
            Snapshots(root, project.secrets),
            Checkpoints(root, session.id),
            pins.pin_for_user,
        )
        self.rules = Rules(self.bench)
        self.intake = Intake(self.bench, self.rules)
        self.calls = Calls(self.bench, self.journal)
        self.steering: list[tuple[str, str]] = []  # messages for the running turn, as expanded and as typed
        self._summariser = Summariser(self.bench, self.journal)
        self._speakers: list[ModelClient] = []  # for steps, then for summaries

    @property
    def speaker(self) -> ModelClient:
        if not self._speakers:
            raise HarnessError(NO_MODEL)
        return self._speakers[0]

    @property
    def has_model(self) -> bool:
        return bool(self._speakers)

    @property
    def tool_specs(self) -> tuple[ToolSpec, ...]:
        return tuple(tool.spec for tool in tools_for(self.bench.settings).values())

    async def take_up(self) -> None:
        """Readies a session that has just been opened."""
        await asyncio.to_thread(tokens.encoding)
        self.recover()
        self.rules.set_up()
        if not (memory := self.journal.memory).messages:  # for the panes, until the first repack records them
            memory.tools, memory.shares["tools"] = self.tool_specs, tool_tokens(self.tool_specs, count)
        await self.use_model(self.bench.settings)
        for glob in self._launch.forbid:
            notes.forbid(self.bench, (glob,))
        notes.tell_mode(self.bench, self.approvals.mode)

    def recover(self) -> None:
        """Closes the turn that a crash, or the end of a fork, left open."""
        self.calls.abandon()
        if self.journal.memory.in_turn:
            self.journal.record(TurnEnded("interrupted", "the session stopped here"))

    async def use_model(self, settings: Settings) -> None:
        speakers = self._make_speakers(settings)
        if not speakers:
            return
        info, memory = await speakers[0].info(), self.journal.memory
        await self._close_speakers(0)
        self._speakers = speakers
        base = settings.api_base or ""
        if not self._launch.speaker and not re.search("[@?]", base) and self.bench.clean(base) == base:
            names = ("model", "api_base", "context_window")
            self.journal.session.summary.reached_by = {name: getattr(settings, name) for name in names}
        was_learnt = memory.info and memory.info.name == info.name and memory.told_window == info.window
        if info != memory.info and not was_learnt:
            self.journal.record(ModelChosen(info))
        notices = await speakers[0].notices()
        if settings.limits.spend is not None and info.input_price is None:
            notices.append(f"The price of {info.name} is unknown, so the spend limit cannot stop it.")
        for text in notices:
            self.journal.signal(Notice(text, "warning"))

    def learn_window(self, limit: int | None, refused_size: int) -> None:
        info = self.bench.budget.info
        # With no smaller limit named, our count must be too low for this model.
        window = limit if limit and limit < info.window else int(min(refused_size, info.window) * 0.85)
        self.journal.record(ModelChosen(replace(info, window=window), self.journal.memory.told_window or info.window))
        self.journal.record(Told(f"The provider refused the request as too large. Using a {thousands(window)} window."))

    async def plan_repack(self, reason: str) -> Repacked:
        bench = self.bench
        files = await file_sync.files_in_view(bench)
        event = repack(bench.memory, files, self.tool_specs, bench.budget, count, time.time(), reason)
        # A value may have become a secret since it arrived.
        return replace(event, messages=tuple(replace(each, text=bench.clean(each.text)) for each in event.messages))

    async def repack(self, reason: str) -> None:
        memory, event = self.journal.memory, await self.plan_repack(reason)
        unread = {tracked.item.id for tracked in memory.of_kind("message") if not memory.is_seen(tracked)}
        self.journal.record(event)
        if any(placed.trimmed and placed.id in unread for placed in event.placed):
            text = "Your message is too long for the window. The model gets part of it, and can recall the rest."
            self.journal.record(Told(text, "warning"))

    def withdraw(self, message: Item) -> None:
        """Gives a message back to the user, and undoes what it did to the summary."""
        self.journal.record(Withdrawn(message.id))
        for entry in list(self.journal.memory.entries.values()):
            if entry.source == message.id and (entry.quote or entry.is_statement) and not entry.enforced:
                self.journal.record(EntrySet(replace(entry, state="retired", quote="")))
            elif entry.successor == message.id:
                self.journal.record(EntrySet(replace(entry, state="active", successor="")))
        self.journal.signal(Draft(message.text))

    def summarise(self) -> None:
        self._summariser.consider(self._speakers[-1])

    def explain(self, error: Exception) -> str:
        """Words for the user. For a fault of ours, the traceback goes to a file."""
        if isinstance(error, HarnessError | OSError):
            return self.bench.clean(str(error))
        path = cache_folder() / "last-fault.txt"
        with suppress(OSError):
            path.write_text(self.bench.clean("".join(traceback.format_exception(error))), encoding="utf-8")
        return self.bench.clean(f"A fault in harness: {error!r}. The session is intact; details are in {path}.")

    async def close(self, patience: float) -> None:
        await self._close_speakers(patience)
        await self.journal.settle()

    def _make_speakers(self, settings: Settings) -> list[ModelClient]:
        if self._launch.speaker:
            return [self._launch.speaker()]
        if not settings.model:
            return []
        model, base, window = settings.model, settings.api_base, settings.context_window
        main = Model(model, base, window, settings.reasoning_effort, settings.limits.retries, self.journal.session.id)
        name = settings.context_mode.layers.session.summary_model
        if name in ("default", model):
            return [main, Model(model, base, window, retries=0)]
        is_same_provider = name.partition("/")[0] == model.partition("/")[0]
        return [main, Model(name, base if is_same_provider else None, retries=0)]

    async def _close_speakers(self, patience: float) -> None:
        await self._summariser.finish(patience)
        await asyncio.gather(*(speaker.close() for speaker in self._speakers))
