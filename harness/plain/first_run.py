"""The set-up, when no key and no local server was found."""

from collections.abc import Awaitable, Callable

from harness.config.loading import save_user_settings
from harness.frontend.first_run import WELCOME, adopt_key, with_scheme
from harness.llm.discovery import PROVIDERS, served_models
from harness.llm.providers import Provider
from harness.records.text import printable

AskLine = Callable[[str, bool], Awaitable[str]]  # takes a label, and whether to hide what is typed
WriteLine = Callable[[str], None]


async def choose_model(ask: AskLine, write: WriteLine) -> str:
    """The arguments for `/model`, or nothing when the user gives up with an empty line."""
    write(WELCOME)
    labels = [*(provider.label for provider in PROVIDERS), "A server of your own (Ollama, llama.cpp, LM Studio, vLLM)"]
    while True:
        index = await _choose("Provider", labels, ask, write)
        if index is None:
            break
        if index < len(PROVIDERS):
            arguments = await _use_key(PROVIDERS[index], ask, write)
        else:
            arguments = await _use_server(ask, write)
        if arguments:
            return arguments
    write("No model is chosen yet. /model NAME [URL] sets one.")
    return ""


async def _use_key(provider: Provider, ask: AskLine, write: WriteLine) -> str:
    write(f"The key lasts for this run. To keep it, add `export {provider.key}=…` to your shell's profile.")
    key = await ask(f"{provider.label} API key", True)
    if not key:
        return ""
    adopt_key(provider, key)
    return provider.model


async def _use_server(ask: AskLine, write: WriteLine) -> str:
    while typed := await ask("Address, such as http://127.0.0.1:8080/v1", False):
        address = with_scheme(typed)
        names = [info.name for info in await served_models(address)]
        if not names:
            write(printable(f"No model was found at {address}. Is the server running?"))
            continue
        index: int | None = 0
        if len(names) > 1:
            index = await _choose("Model", names, ask, write)
        if index is not None:
            save_user_settings(model=names[index], api_base=address)
            return f"{names[index]} {address}"
    return ""


async def _choose(what: str, labels: list[str], ask: AskLine, write: WriteLine) -> int | None:
    """Lists the labels by number. Returns the index of the chosen one, or None after an empty line."""
    numbers = [str(number + 1) for number in range(len(labels))]
    for number, label in zip(numbers, labels, strict=True):
        write(printable(f"{number:>3}  {label}"))
    while typed := await ask(f"{what} (1-{len(labels)})", False):
        if typed in numbers:
            return numbers.index(typed)
        write(f"Type a number from 1 to {len(labels)}, or nothing to go back.")
    return None
