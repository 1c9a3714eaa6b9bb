"""The first run, when no key and no local server was found."""

from harness.config.loading import save_user_settings
from harness.frontend.first_run import WELCOME, adopt_key, with_scheme
from harness.llm.discovery import PROVIDERS, served_models
from harness.llm.providers import Provider
from harness.session.protocol import Notice
from harness.tui.base import BaseApp
from harness.tui.dialogs.base import Ask, Picker, PickerItem
from harness.tui.dialogs.settings import model_item

SERVER = PickerItem("server", "A server of your own", "Ollama, llama.cpp, LM Studio, vLLM")


async def set_up(app: BaseApp) -> None:
    if len(app.screen_stack) > 1:  # this dialog or another is open already
        return
    providers = {provider.key: provider for provider in PROVIDERS}
    items = [*(PickerItem(key, provider.label, key) for key, provider in providers.items()), SERVER]
    while picked := await app.push_screen_wait(Picker("Choose a provider", items, note=WELCOME)):
        if picked.value == SERVER.value:
            done = await _use_server(app)
        else:
            done = await _use_key(app, providers[picked.value])
        if done:
            return
    app.show_notice(Notice("No model is chosen yet; /model opens the set-up again.", "warning"))


async def _use_key(app: BaseApp, provider: Provider) -> bool:
    keep = f"add `export {provider.key}=…` to your shell's profile"
    note = f"It is used for this run only, and never written to disk. To keep it, {keep}."
    key = await app.push_screen_wait(Ask(f"{provider.label} API key", note, placeholder="Paste the key", hide=True))
    if not key:
        return False
    adopt_key(provider, key)
    engine = await app.opened()
    engine.secrets.refresh()
    app.show_notice(Notice(f"The key lasts for this run. To keep it, {keep}."))
    app.submit(f"/model {provider.model}")
    return True


async def _use_server(app: BaseApp) -> bool:
    address = ""
    note = "An Ollama or OpenAI-compatible server"
    example = "Type it, as in http://127.0.0.1:8080/v1"
    while typed := await app.push_screen_wait(Ask("The server's address", note, address, example)):
        address = with_scheme(typed)
        items = [model_item(info) for info in await served_models(address)]
        if not items:
            note = f"No model was found at {address}. Is the server running?"
            continue
        picked = await app.push_screen_wait(Picker("Model", items, typed_detail="use as typed"))
        if not picked:
            return False
        app.submit(f"/model {picked.value} {address}")
        save_user_settings(model=picked.value, api_base=address)
        return True
    return False
