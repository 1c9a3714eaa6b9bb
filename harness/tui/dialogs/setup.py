"""The first run, when no key and no local server was found."""

from typing import TYPE_CHECKING

from harness.agent.protocol import Notice
from harness.config.loading import save_user_settings
from harness.frontend.first_run import WELCOME, adopt_key, with_scheme
from harness.llm.discovery import PROVIDERS, served_models
from harness.llm.providers import Provider
from harness.tui.dialogs.base import Ask, Option, Picker
from harness.tui.dialogs.models import model_option

if TYPE_CHECKING:
    from harness.tui.app import HarnessApp

SERVER = Option("server", "A server of your own", "Ollama, llama.cpp, LM Studio, vLLM")


async def set_up(app: "HarnessApp") -> None:
    if app.screen is not app.main:
        return
    providers = {provider.key: provider for provider in PROVIDERS}
    options = [*(Option(key, provider.label, key) for key, provider in providers.items()), SERVER]
    while picked := await app.push_screen_wait(Picker("Choose a provider", options, note=WELCOME)):
        if await (_use_key(app, providers[picked.value]) if picked.value in providers else _use_server(app)):
            return
    app.main.apply(Notice("No model is chosen yet; /model opens the set-up again.", "warning"))


async def _use_key(app: "HarnessApp", provider: Provider) -> bool:
    keep = f"add `export {provider.key}=…` to your shell's profile"
    note = f"It is used for this run only, and never written to disk. To keep it, {keep}."
    key = await app.push_screen_wait(Ask(f"{provider.label} API key", note, placeholder="Paste the key", hide=True))
    if key:
        adopt_key(provider, key)
        (await app.opened()).secrets.refresh()
        app.main.apply(Notice(f"The key lasts for this run. To keep it, {keep}."))
        app.submit(f"/model {provider.model}")
    return bool(key)


async def _use_server(app: "HarnessApp") -> bool:
    address, note = "", "An Ollama or OpenAI-compatible server"
    example = "Type it, as in http://127.0.0.1:8080/v1"
    while typed := await app.push_screen_wait(Ask("The server's address", note, address, example)):
        address = with_scheme(typed)
        if models := await served_models(address):
            options = [model_option(info) for info in models]
            if not (picked := await app.push_screen_wait(Picker("Model", options, free="use as typed"))):
                return False
            app.submit(f"/model {picked.value} {address}")
            save_user_settings(model=picked.value, api_base=address)
            return True
        note = f"No model was found at {address}. Is the server running?"
    return False
