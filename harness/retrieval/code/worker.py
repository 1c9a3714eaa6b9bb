"""The child process that keeps the index up to date. See `background`."""

import os
import queue
import sys
import threading
from pathlib import Path

import msgspec

Requests = queue.SimpleQueue[set[str] | None]


def main() -> None:
    os.nice(19)
    from harness.config import Settings
    from harness.errors import HarnessError
    from harness.retrieval.code.index import CodeIndex

    index = CodeIndex(Path(sys.argv[1]), msgspec.json.decode(sys.stdin.buffer.readline(), type=Settings))
    requests: Requests = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[requests], daemon=True).start()
    while True:
        try:
            index.update(requests.get(), lambda done, total: _report(f"indexing {done}/{total}"))
            _report("")
        except HarnessError as error:
            _report(str(error))


def _listen(requests: Requests) -> None:
    for line in sys.stdin.buffer:
        requests.put(msgspec.json.decode(line, type=set[str] | None))
    os._exit(0)


def _report(text: str) -> None:
    print(" ".join(text.split()), flush=True)


if __name__ == "__main__":
    main()
