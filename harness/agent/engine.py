"""The engine: takes operations from a front end, one at a time, and gives back events."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from harness.agent import pins
from harness.agent.commands import registry
from harness.agent.commands.command import CommandInfo
from harness.agent.conversation import NO_MODEL, Conversation, Project
from harness.agent.launch import Launch
from harness.agent.notes import forbid
from harness.agent.protocol import (
    Answer,
    Closed,
    Draft,
    Interrupt,
    NeedsModel,
    Notice,
    Opened,
    Operation,
    Signal,
    Status,
    Submit,
)
from harness.agent.shell import run_shell
from harness.agent.turn import Turn
from harness.config import Settings
from harness.config.loading import untrusted_settings
from harness.context import assembly
from harness.errors import HarnessError
from harness.llm import discovery, loading, tokens
from harness.records.events import Event
from harness.retrieval.library import Library
from harness.secrets import Secrets
from harness.store import transfer
from harness.store.catalog import Catalog, InUse
from harness.store.session import Session
from harness.tools import view
from harness.tools.mcp_client import McpClients
from harness.workspace import sandbox
from harness.workspace.processes import Processes

SUMMARY_PATIENCE = 5.0  # seconds that a headless run waits for its summary call


class Engine:
    conversation: Conversation

    def __init__(self, root: Path, settings: Settings, launch: Launch | None = None) -> None:
        self.root, self.launch = root.resolve(), launch or Launch()
        self.secrets, self.catalog = Secrets(self.root), Catalog(self.root)
        library = Library(self.root, settings, lambda: self._from_thread(self.refresh))
        processes, mcp = Processes(self.root, self.secrets), McpClients(settings.mcp_servers, self.root)
        self.project = Project(self.root, settings, self.launch, self.secrets, library, processes, mcp)
        self._inbox: asyncio.Queue[Submit | None] = asyncio.Queue()
        self._outbox: asyncio.Queue[Event | Signal] = asyncio.Queue()
        self._queued: list[Submit] = []
        self._work: asyncio.Task[None] | None = None  # a turn or a shell command
        self._handling: asyncio.Task[None] | None = None
        self._background: set[asyncio.Task[Any]] = set()
        self._held: AsyncExitStack | None = None  # the open session's file and lock
        self._stale: set[str] = set()
        self._sandbox: bool | None = None
        self._next_status: asyncio.TimerHandle | None = None
        self._is_serving = False

    @property
    def settings(self) -> Settings:
        return self.project.settings

    @property
    def session(self) -> Session:
        return self.conversation.journal.session

    @property
    def is_working(self) -> bool:
        return self._work is not None and not self._work.done()

    def send(self, operation: Operation) -> None:
        match operation:
            case Answer():
                self.conversation.questions.answer(operation)
            case Interrupt():
                self._interrupt()
            case Submit(text="/quit", queue=False):
                self._interrupt()
                self.quit()
            case Submit():
                self._inbox.put_nowait(operation)

    async def events(self) -> AsyncIterator[Event | Signal]:
        while not isinstance(event := await self._outbox.get(), Closed):
            yield event
        yield event

    def commands(self) -> list[CommandInfo]:
        return registry.listing(self.root)

    async def symbol_names(self, fragment: str, limit: int) -> list[str]:
        library = self.project.library
        return await asyncio.to_thread(lambda: library.code.symbol_names(fragment, limit) if library.code.ready else [])

    async def run(self) -> None:
        self._loop, error = asyncio.get_running_loop(), ""
        try:
            async with AsyncExitStack() as cleanup:
                cleanup.push_async_callback(self._shut_down)
                await self._start(cleanup)
                await self._serve()
        except (HarnessError, OSError) as failure:
            error = self.secrets.mask(str(failure))
        finally:
            self._outbox.put_nowait(Closed(error))

    def quit(self) -> None:
        self._inbox.put_nowait(None)

    def signal(self, signal: Signal) -> None:
        self.conversation.journal.signal(signal)

    async def open(self, session: Session) -> None:
        """Takes `session` in place of the open one, which stays open if this fails."""
        async with AsyncExitStack() as held:
            held.enter_context(self.catalog.claim(session))
            history = await (await held.enter_async_context(session)).events()
            conversation = Conversation(self.project, session, history, self._publish)
            if self._held:
                conversation.approvals.mode = self.conversation.approvals.mode
                await self._close_session(0)
            self.conversation, self._held = conversation, held.pop_all()
        self._outbox.put_nowait(Opened(session.id, history))
        await asyncio.to_thread(tokens.encoding)
        conversation.recover()
        conversation.rules.set_up()
        await conversation.use_model()
        for glob in self.launch.forbid:
            forbid(conversation.bench, (glob,))
        self._spawn(asyncio.to_thread(conversation.bench.checkpoints.prepare))

    async def configure(self, settings: Settings) -> None:
        if settings.mcp_servers != self.settings.mcp_servers:
            await self.project.mcp.close()
            self.project.mcp = self.conversation.bench.mcp = McpClients(settings.mcp_servers, self.root)
        self.project.settings = self.conversation.bench.settings = settings
        self.conversation.approvals.permissions = settings.permissions
        await self.conversation.use_model()

    def say(self, text: str, typed: str = "") -> None:
        """Starts a turn, or steers the one that runs."""
        conversation = self.conversation
        if self.is_working:
            conversation.steering.append((text, typed))
        elif conversation.has_model:
            self._begin(Turn(conversation).run(conversation.intake.accept(text, typed)))
        else:
            self.signal(NeedsModel())
            raise HarnessError(NO_MODEL)

    def refresh(self, delay: float = 0.02) -> None:
        """Sends a Status soon: one for a burst of changes."""
        if self._next_status and self._next_status.when() > self._loop.time() + delay:
            self._next_status.cancel()
            self._next_status = None
        if self._is_serving and not self._next_status:
            self._next_status = self._loop.call_later(delay, self._send_status)

    async def _start(self, cleanup: AsyncExitStack) -> None:
        launch, settings = self.launch, self.settings
        if not launch.speaker:
            loading.warm()
            if not settings.model and (choice := await discovery.discover(_given_server(settings))):
                self.project.settings = replace(
                    settings, model=choice.model, api_base=choice.api_base or settings.api_base
                )
        self._spawn(asyncio.to_thread(self.project.library.start))
        await self._open_first()
        for target in launch.pins:
            self.conversation.rules.touch(await pins.pin(self.conversation.bench, target))
        if withheld := untrusted_settings(self.root):
            how = "`harness config trust`" if launch.unattended else "/trust"
            self.signal(Notice(f"This project's {', '.join(withheld)} will be ignored until you use {how}.", "warning"))
        if not self.conversation.has_model:
            self.signal(NeedsModel())
        if not launch.unattended:
            from harness.workspace.watcher import Watcher

            watcher = Watcher(self.root, lambda paths: self._from_thread(lambda: self._noticed(paths)))
            watcher.start()
            cleanup.callback(watcher.stop)
        self._spawn(self._probe())

    async def _open_first(self) -> None:
        launch = self.launch
        if not (launch.resume or (launch.latest and self.catalog.summaries())):
            return await self.open(self.catalog.create())
        session = self.catalog.find(launch.resume)
        try:
            await self.open(session)
        except InUse as error:
            if launch.unattended:
                async with session:
                    await self.open(await transfer.fork(self.catalog, session))
                self.signal(Notice(f"{error}, so this run continues a fork of it: {self.session.id}.", "warning"))
            else:
                await self.open(self.catalog.create())
                self._queued.append(Submit(f"/resume {session.id}"))

    async def _serve(self) -> None:
        self._is_serving = True
        while True:
            self.refresh()
            if self._queued and not self.is_working:
                submit = self._queued.pop(0)
            elif (waiting := await self._inbox.get()) is None:
                return
            else:
                submit = waiting
            if self.is_working and (submit.queue or registry.needs_quiet(submit.text) or not self._is_in_turn(submit)):
                self._queued += [submit] if submit.text else []
            elif submit.text.strip():
                self._handling = asyncio.create_task(self._handle(submit.text))
                await asyncio.wait([self._handling])

    def _is_in_turn(self, submit: Submit) -> bool:
        return self.conversation.journal.memory.in_turn or registry.find(submit.text) is not None

    async def _handle(self, text: str) -> None:
        try:
            if found := registry.find(text):
                await registry.run(self, found[0], self.conversation.bench.clean(found[1]))
            elif text.startswith("!"):
                self._begin(run_shell(self.conversation, text))
            elif expanded := registry.expand(self.root, text):
                self.say(expanded, text)
            else:
                self.say(text)
        except (HarnessError, OSError) as error:
            self.signal(Notice(self.secrets.mask(str(error)), "error"))
            if not registry.find(text):
                self.signal(Draft(text))
        except Exception as error:
            self.conversation.report_fault(error)

    def _begin(self, work: Coroutine[None, None, None]) -> None:
        self._work = asyncio.create_task(work)
        self._work.add_done_callback(self._work_ended)

    def _work_ended(self, work: asyncio.Task[None]) -> None:
        conversation = self.conversation
        if conversation.journal.memory.in_turn and work.cancelled():  # before it had begun
            conversation.recover()
        self._queued[:0] = [Submit(typed or text) for text, typed in conversation.steering]
        conversation.steering.clear()
        self._inbox.put_nowait(Submit(""))  # wakes `_serve`

    def _interrupt(self) -> None:
        if not self._is_serving:
            return
        waiting = [typed or text for text, typed in self.conversation.steering]
        waiting += [submit.text for submit in self._queued if submit.text != "/quit"]
        self._queued = [submit for submit in self._queued if submit.text == "/quit"]
        self.conversation.steering.clear()
        if waiting:
            self.signal(Draft("\n\n".join(waiting)))
        for task in filter(None, (self._work, self._handling)):
            if not task.cancelling():
                task.cancel()

    def _publish(self, batch: list[Event | Signal]) -> None:
        for each in batch:
            self._outbox.put_nowait(each)
        if any(isinstance(each, Event) for each in batch) or self.conversation.journal.failure:
            self.refresh()

    def _send_status(self) -> None:
        self._next_status = None
        conversation, now = self.conversation, time.time()
        bench, memory = conversation.bench, conversation.journal.memory
        if not conversation.journal.is_settled:
            return  # the write that is under way asks again
        self._stale = set(filter(bench.snapshots.differs, self._stale.intersection(view.followed(memory))))
        is_shown = memory.info and not self.launch.unattended
        manifest = assembly.manifest(memory, bench.budget, now, self._stale) if is_shown else None
        is_handling = self._handling is not None and not self._handling.done()
        status = Status(
            project=self.root.name,
            session=self.session.id,
            title=self.session.summary.title,
            model=conversation.speaker.name if conversation.has_model else "",
            effort=self.settings.reasoning_effort or "",
            mode=conversation.approvals.mode,
            busy=self.is_working or is_handling or not self._inbox.empty() or bool(self._queued),
            queued=(*(typed or text for text, typed in conversation.steering), *(each.text for each in self._queued)),
            cached=memory.cached,
            cost=memory.cost,
            sandbox=self._sandbox,
            jobs=sum(job.running for job in self.project.processes.jobs()),
            retrieval=self.project.library.news,
            manifest=manifest,
        )
        self._outbox.put_nowait(status)
        rows = manifest.rows if manifest else ()
        waits = [row.lifetime[1] - now for row in rows if row.lifetime and row.state == "live"]
        if waits := waits + [2.0] * bool(status.jobs):
            self.refresh(max(min(waits), 0) + 0.05)

    def _noticed(self, paths: set[str]) -> None:
        self.project.library.changed(paths)
        folded = tuple(path.casefold() for path in paths)
        in_view = view.followed(self.conversation.journal.memory)
        if touched := {path for path in in_view if path.casefold().startswith(folded)}:
            self._stale |= touched
            self.refresh()

    async def _probe(self) -> None:
        self._sandbox = self.settings.permissions.sandbox and (await sandbox.probe()).on
        self.refresh()

    def _spawn(self, work: Coroutine[None, None, Any]) -> None:
        """For a head start. If it fails, so does the real use, which reports it."""

        async def quietly() -> None:
            with suppress(HarnessError, OSError):
                await work

        self._background.add(task := asyncio.create_task(quietly()))
        task.add_done_callback(self._background.discard)

    def _from_thread(self, action: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(lambda: action() if self._is_serving else None)

    async def _close_session(self, patience: float) -> None:
        assert self._held
        session = self.session
        async with self._held:
            await self.conversation.close(patience)
        if not session.summary.title:
            self.catalog.delete(session)

    async def _shut_down(self) -> None:
        self._interrupt()
        self._is_serving = False
        if self._next_status:
            self._next_status.cancel()
        if running := list(filter(None, (self._work, self._handling))):
            await asyncio.wait(running)
        await asyncio.gather(self.project.processes.close(), self.project.mcp.close())
        await asyncio.to_thread(self.project.library.close)
        if self._held:
            is_done = self.launch.unattended and self.conversation.journal.memory.outcome == "done"
            await self._close_session(SUMMARY_PATIENCE if is_done else 0)


def _given_server(settings: Settings) -> list[discovery.Server] | None:
    return [discovery.Server("the given server", settings.api_base)] if settings.api_base else None
