"""From launch to the first session: the model, the session to open, and the flags that shape it."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from harness.agent.intake import pins
from harness.agent.launch import Launch
from harness.agent.protocol import NeedsModel, Notice, Submit
from harness.config import Settings
from harness.config.loading import untrusted_settings
from harness.llm import discovery
from harness.store import transfer
from harness.store.catalog import Catalog, InUse

if TYPE_CHECKING:
    from harness.agent.engine import Engine


def as_resumed(settings: Settings, launch: Launch, catalog: Catalog) -> Settings:
    """A session keeps its model, unless another is set."""
    if settings.model or settings.api_base or not (launch.resume or launch.latest):
        return settings
    earlier = next((each.reached_by for each in catalog.summaries() if (launch.resume or "") in each.id), {})
    return replace(settings, **{name: getattr(settings, name) or value for name, value in earlier.items()})


async def with_a_model(settings: Settings) -> Settings:
    """Unless one is set, that of a provider whose key is set, or of a server on this machine."""
    if settings.model:
        return settings
    if settings.api_base:
        served = await discovery.served_models(settings.api_base)
        return replace(settings, model=served[0].name) if served else settings
    choice = await discovery.discover()
    return replace(settings, model=choice.model, api_base=choice.api_base) if choice else settings


async def open_first_session(engine: "Engine") -> list[Submit]:
    """Returns what the engine should do before anything that the user has typed."""
    launch, first = engine.launch, await _open(engine)
    for target in launch.pins:
        engine.conversation.rules.touch(await pins.pin(engine.conversation.bench, target))
    if withheld := untrusted_settings(engine.root):
        how = "`harness config trust`" if launch.unattended else "/trust"
        engine.signal(Notice(f"This project's {', '.join(withheld)} will be ignored until you use {how}.", "warning"))
    if not engine.conversation.has_model:
        engine.signal(NeedsModel())
    return first


async def _open(engine: "Engine") -> list[Submit]:
    launch, catalog = engine.launch, engine.catalog
    if not (launch.resume or (launch.latest and catalog.summaries())):
        await engine.open(catalog.create())
        if launch.latest:
            engine.signal(Notice("This project has no session to continue, so this is a new one.", "warning"))
        return []
    session = catalog.find(launch.resume)
    try:
        await engine.open(session)
    except InUse as error:
        if not launch.unattended:
            await engine.open(catalog.create())
            return [Submit(f"/resume {session.id}")]  # which offers a fork
        async with session:
            await engine.open(await transfer.fork(catalog, session))
        engine.signal(Notice(f"{error}, so this run continues a fork of it: {engine.session.id}.", "warning"))
    return []
