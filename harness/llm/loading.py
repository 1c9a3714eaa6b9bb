"""litellm takes seconds to import, so it loads once, in the background, and only when asked for."""

import asyncio
import gc
import os
import threading
from concurrent.futures import Future
from importlib.util import find_spec
from pathlib import Path
from typing import Any

SWITCHES = {  # without these litellm fetches a price list and reads the project's .env
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_MODE": "PRODUCTION",
}

_started = threading.Lock()
_loaded: Future[Any] = Future()


def shipped(name: str) -> Path:
    """A data file of litellm's, found without importing it."""
    spec = find_spec("litellm")
    assert spec and spec.origin
    return Path(spec.origin).parent / name


def warm() -> None:
    """Starts the import, if it has not started."""
    if _started.acquire(blocking=False):
        _loaded.set_running_or_notify_cancel()  # a cancelled waiter must not cancel it for the others
        os.environ.update(SWITCHES)
        threading.Thread(target=_load, name="litellm", daemon=True).start()


async def litellm() -> Any:
    warm()
    return _loaded.result() if _loaded.done() else await asyncio.wrap_future(_loaded)


def litellm_blocking() -> Any:
    warm()
    return _loaded.result()


def _load() -> None:
    gc.disable()  # collections would hold the interpreter, and so the screen, for a third of a second
    try:
        import litellm

        litellm.suppress_debug_info = True
        _loaded.set_result(litellm)
    except BaseException as error:
        _loaded.set_exception(error)
    finally:
        gc.freeze()
        gc.enable()
