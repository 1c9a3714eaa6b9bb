"""litellm takes seconds to import, so it loads once, in the background, and only when asked for."""

import asyncio
import gc
import logging
import sys
import threading
import warnings
from concurrent.futures import Future
from importlib import import_module
from typing import Any

from harness.config.environment import set_switches
from harness.llm.tokens import encoding

SWITCHES = {
    # Without these it fetches a price list and reads the project's .env.
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_MODE": "PRODUCTION",
    # Its own client for OpenAI's protocol, as for the others. The SDK costs a second to load and most of each call.
    "EXPERIMENTAL_OPENAI_BASE_LLM_HTTP_HANDLER": "true",
}
LOGGERS = ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy")

_started = threading.Lock()
_loaded: Future[Any] = Future()


def warm() -> None:
    """Starts the import, if it has not started."""
    if _started.acquire(blocking=False):
        _loaded.set_running_or_notify_cancel()  # a cancelled waiter must not cancel it for the others
        set_switches(SWITCHES)
        threading.Thread(target=_load, name="litellm", daemon=True).start()


async def litellm() -> Any:
    warm()
    return _loaded.result() if _loaded.done() else await asyncio.wrap_future(_loaded)


def litellm_blocking() -> Any:
    warm()
    return _loaded.result()


def _load() -> None:
    gc.disable()  # collections would hold the interpreter, and so the screen, for a third of a second
    interval = sys.getswitchinterval()
    sys.setswitchinterval(0.001)  # the event loop waits this long for us after each of its system calls
    try:
        encoding()  # first, because a request is counted before it is sent; litellm uses the same one
        sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]  # its optional command line, 50 ms
        litellm: Any = import_module("litellm")
        litellm.suppress_debug_info = True
        litellm.disable_aiohttp_transport = True  # its sessions complain at exit
        litellm.disable_token_counter = True  # usage is what the server reports, or zero
        litellm.REPEATED_STREAMING_CHUNK_LIMIT = 2000  # real files repeat a token more than 100 times
        litellm.utils.update_response_metadata = lambda **_: None  # it prices each stream before it has begun
        # An interrupt can land after litellm has made a call's coroutine in a thread, and before it is awaited.
        warnings.filterwarnings("ignore", "coroutine '.*(completion|Handler).*' was never awaited", RuntimeWarning)
        for name in LOGGERS:  # they would write over the screen
            logging.getLogger(name).disabled = True
        _loaded.set_result(litellm)
    except BaseException as error:
        _loaded.set_exception(error)
    finally:
        sys.setswitchinterval(interval)
        gc.freeze()
        gc.enable()
