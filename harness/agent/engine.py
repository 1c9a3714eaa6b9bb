"""The engine: takes operations from a front end, one at a time, and gives back events."""

import asyncio
import re
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from harness.agent import startup
from harness.agent.conversation import NO_MODEL, Conversation, Project
from harness.agent.launch import Launch
from harness.agent.loop.turn import Turn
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
    Submit,
)
from harness.agent.shell import run_shell
from harness.agent.slash import registry
from harness.agent.slash.command import CommandInfo
from harness.agent.status import StatusFeed
from harness.config import Settings
from harness.context.memory import Memory
from harness.errors import HarnessError
from harness.llm import loading
from harness.records.events import Event, Sent
from harness.retrieval.project import Retrieval
from harness.secrets.settings import credentials, secrets_for
from harness.store.catalog import Catalog
from harness.store.session import Session
from harness.tools.mcp_client import McpClients
from harness.workspace.exec import sandbox
from harness.workspace.exec.processes import Processes

SUMMARY_PATIENCE = 5.0  # seconds that a headless run waits for its summary call
QUIT = "/quit"


class Engine:
    conversation: Conversation

    def __init__(self, root: Path, settings: Settings, launch: Launch | None = None) -> None:
        self.root, self.launch = root.resolve(), launch or Launch()
        self.secrets, self.catalog, self._status = (
            secrets_for(self.root, settings),
            Catalog(self.root),
            StatusFeed(self),
        )
        library = Retrieval(self.root, settings, self.secrets, self._status.notice)
        processes, mcp = Processes(self.root, self.secrets), McpClients(settings.mcp_servers, self.root)
        self.project = Project(self.root, settings, self.launch, self.secrets, library, processes, mcp)
        self._inbox: asyncio.Queue[Submit | None] = asyncio.Queue()
        self._outbox: asyncio.Queue[Event | Signal] = asyncio.Queue()
        self._queued: list[Submit] = []
        self._work: asyncio.Task[None] | None = None  # a turn or a shell command
        self._handling: asyncio.Task[None] | None = None
        self._held: AsyncExitStack | None = None  # the open session's file and lock
        self._is_prepared = False  # whether this turn has brought the checkpoints up to date

    @property
    def settings(self) -> Settings:
        return self.project.settings

    @property
    def session(self) -> Session:
        return self.conversation.journal.session

    @property
    def is_busy(self) -> bool:
        return bool(self._work or self._handling or self._queued or not self._inbox.empty())

    def waiting(self) -> list[str]:
        """What the user has sent that has not been taken up yet."""
        steering = [typed or text for text, typed in self.conversation.steering]
        return steering + [submit.text for submit in self._queued if submit.text != QUIT]

    def send(self, operation: Operation) -> None:
        match operation:
            case Answer():
                self.conversation.questions.answer(operation)
            case Interrupt():
                self._interrupt()
            case Submit(text="/quit" | "/exit", queue=False, literal=False):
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
        error = ""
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
            conversation = Conversation(
                self.project, session, await asyncio.to_thread(Memory.of, history), self._publish
            )
            if self._held:
                conversation.approvals.mode = self.conversation.approvals.mode
                await self.conversation.close(0)
                await self._release()
            self.conversation, self._held = conversation, held.pop_all()
        self._outbox.put_nowait(Opened(session.id, history))
        await asyncio.sleep(0)  # the front end draws it sooner if the tokenizer is not loading beside it
        await conversation.take_up()

    async def configure(self, settings: Settings) -> None:
        self.secrets.remember(credentials(settings))
        if settings.mcp_servers != self.settings.mcp_servers:
            await self.project.mcp.close()
            self.project.mcp = self.conversation.bench.mcp = McpClients(settings.mcp_servers, self.root)
        await self.conversation.use_model(settings)
        self.project.settings = self.conversation.bench.settings = settings
        self.conversation.approvals.permissions = settings.permissions

    def say(self, text: str, typed: str = "") -> None:
        """Starts a turn, or steers the one that runs."""
        conversation = self.conversation
        if self._work:
            conversation.steering.append((text, typed))
        elif conversation.has_model:
            self._is_prepared = False
            self._begin(Turn(conversation).run(conversation.intake.accept(text, typed)))
        else:
            self.signal(NeedsModel())
            raise HarnessError(NO_MODEL)

    async def _start(self, cleanup: AsyncExitStack) -> None:
        if not self.launch.speaker:
            settings = startup.as_resumed(self.settings, self.launch, self.catalog)
            self.project.settings = await startup.with_a_model(settings)
        self._queued += await startup.open_first_session(self)
        _head_start(self.project.library.start)
        self._status.start()
        if not self.launch.speaker:
            loading.warm()  # only now, as it shares the interpreter with opening a long session
        cleanup.callback(asyncio.create_task(self._probe()).cancel)
        if not self.launch.unattended:
            from harness.workspace.files.watcher import Watcher

            watcher = Watcher(self.root, self._files_changed)
            watcher.start()
            cleanup.callback(watcher.stop)

    async def _serve(self) -> None:
        while True:
            self._status.refresh()
            submit = self._queued.pop(0) if self._queued and not self._work else await self._inbox.get()
            if submit is None:
                return
            if not submit.text.strip():
                continue
            if self._work and (submit.queue or registry.needs_quiet(submit.text)):
                self._queued.append(submit)
            else:
                self._handling = asyncio.create_task(self._handle(submit))
                await asyncio.wait([self._handling])
                self._handling = None

    async def _handle(self, submit: Submit) -> None:
        text = submit.text
        found = None if submit.literal else registry.find(text)
        try:
            if found:
                await registry.run(self, found[0], self.conversation.bench.clean(found[1]))
            elif submit.literal or text.startswith("!["):  # that is Markdown
                self.say(text)
            elif text.startswith("!"):
                self._begin(run_shell(self.conversation, text))
            elif expanded := registry.expand(self.root, text):
                self.say(expanded, text)
            else:
                self.say(text)
        except Exception as error:
            self.signal(Notice(self.conversation.explain(error), "error"))
            if not found and not re.fullmatch(r"/\S+", text):  # a mistyped command is not worth keeping
                self.signal(Draft(text))

    def _begin(self, work: Coroutine[None, None, None]) -> None:
        self._work = asyncio.create_task(work)
        self._work.add_done_callback(self._work_ended)

    def _work_ended(self, _: asyncio.Task[None]) -> None:
        conversation, self._work = self.conversation, None
        conversation.recover()  # a turn that is cancelled before it starts cannot close itself
        self._queued[:0] = [Submit(typed or text, literal=not typed) for text, typed in conversation.steering]
        conversation.steering.clear()
        self._inbox.put_nowait(Submit(""))  # wakes `_serve`

    def _interrupt(self) -> None:
        if not self._held:
            return
        if waiting := self.waiting():
            self.signal(Draft("\n\n".join(waiting)))
        self._queued = [submit for submit in self._queued if submit.text == QUIT]
        self.conversation.steering.clear()
        for task in filter(None, (self._work, self._handling)):
            if not task.cancelling():
                task.cancel()

    def _publish(self, batch: list[Event | Signal]) -> None:
        for each in batch:
            self._outbox.put_nowait(each)
        if not self._is_prepared and any(isinstance(each, Sent) for each in batch):
            self._is_prepared = True  # while the model thinks: any sooner would slow the launch
            _head_start(self.conversation.bench.checkpoints.prepare)
        if any(isinstance(each, Event | Notice) for each in batch) or not batch:
            self._status.refresh()

    def _files_changed(self, paths: set[str]) -> None:
        self.project.library.changed(paths)
        self._status.notice(paths)

    async def _probe(self) -> None:
        self._status.sandbox = self.settings.permissions.sandbox and (await sandbox.probe()).on
        self._status.refresh()

    async def _release(self) -> None:
        held, self._held = self._held, None
        assert held
        await held.aclose()
        if not self.session.summary.title:  # nothing happened in it
            self.catalog.delete(self.session)

    async def _shut_down(self) -> None:
        self._interrupt()
        self._status.stop()
        if running := list(filter(None, (self._work, self._handling))):
            await asyncio.wait(running)
        await asyncio.gather(self.project.processes.close(), self.project.mcp.close())
        await asyncio.to_thread(self.project.library.close)
        if self._held:
            is_done = self.launch.unattended and self.conversation.journal.memory.outcome == "done"
            try:
                await self.conversation.close(SUMMARY_PATIENCE if is_done else 0)
            finally:
                await self._release()


def _head_start(work: Callable[[], None]) -> None:
    """In a thread that quitting does not wait for. If it fails, so does the real use, which reports it."""

    def quietly() -> None:
        with suppress(HarnessError, OSError):
            work()

    threading.Thread(target=quietly, daemon=True).start()
