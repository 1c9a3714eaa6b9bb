"""Tells which of a project's files have changed. It keeps views live; nothing depends on it to be correct."""

import logging
import os
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from harness.workspace.files.ignore import IGNORE_FILES
from harness.workspace.files.listing import TOOL_CACHES, Folder, not_ignored, walk

QUIET_SECONDS = 0.04
LONGEST_WAIT_SECONDS = 0.5  # a file that never stops changing is still reported
MOST_WATCHES = 256  # each is a thread
EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
]

logging.getLogger("watchdog").addHandler(logging.NullHandler())  # its warnings would print over the screen


class Watcher(events.FileSystemEventHandler):
    """Calls `on_change` from its own thread, with the relative paths of files that were saved, made or removed."""

    def __init__(self, root: Path, on_change: Callable[[set[str]], None]) -> None:
        self.watching = threading.Event()  # set once the first watches are in place
        self._root = root.resolve()
        self._on_change = on_change
        self._events: queue.SimpleQueue[events.FileSystemEvent | None] = queue.SimpleQueue()
        self._observer = Observer()
        self._watches: dict[tuple[str, bool], ObservedWatch] = {}
        self._files: set[str] = set()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="watcher", daemon=True)

    def start(self) -> None:
        """Returns at once; the folders are walked in the watcher's thread."""
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._events.put(None)
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(timeout=1)

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self._events.put(event)

    def _run(self) -> None:
        self._observer.start()
        try:
            self._survey()
            self.watching.set()
            while (batch := self._next_batch()) and not self._stopped.is_set():
                changed = self._changed_files(batch)
                if changed:
                    self._on_change(changed)
        finally:
            self._observer.stop()

    def _next_batch(self) -> list[events.FileSystemEvent]:
        batch = []
        event = self._events.get()
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        with suppress(queue.Empty):
            while event is not None:
                batch.append(event)
                if time.monotonic() > deadline:
                    break
                event = self._events.get(timeout=QUIET_SECONDS)
        return batch

    def _changed_files(self, batch: list[events.FileSystemEvent]) -> set[str]:
        files: set[str] = set()
        folders: set[str] = set()
        for event in batch:
            for path in filter(None, (event.src_path, event.dest_path)):
                relative = Path(os.path.relpath(os.fsdecode(path), self._root)).as_posix()
                if event.is_directory:
                    folders.add(relative)
                else:
                    files.add(relative)
        files = not_ignored(self._root, files)
        present = {path for path in files if os.path.isfile(self._root / path)}  # noqa: PTH113 (it never raises)
        changed = present | (files & self._files)  # without an editor's temporary files
        self._files = (self._files - files) | present
        folders = {path for path in folders if TOOL_CACHES.isdisjoint(path.split("/"))}
        if folders or any(path.endswith(IGNORE_FILES) for path in changed):
            changed |= self._survey(replaced=folders)
        return changed

    def _survey(self, replaced: set[str] | None = None) -> set[str]:
        """Fits the watches to the folders as they are now, and returns the files that came or went."""
        folders = list(walk(self._root))
        wanted = _cover(folders)
        stale = tuple(path + "/" for path in replaced or ())
        for key in [key for key in self._watches if key not in wanted or key[0].startswith(stale)]:
            self._observer.unschedule(self._watches.pop(key))
        added = [key for key in wanted if key not in self._watches]
        for path, recursive in added:
            with suppress(OSError, RuntimeError):  # out of watches or threads, or the folder is gone
                self._watches[path, recursive] = self._observer.schedule(
                    self, self._root / path, recursive=recursive, event_filter=EVENTS
                )
        if added and replaced is not None:
            folders = list(walk(self._root))  # files may have arrived before their folder was watched
        before, self._files = self._files, {path for folder in folders for path in folder.files}
        return (before ^ self._files) | {path for path in self._files if path.startswith(stale)}


def _cover(folders: list[Folder]) -> list[tuple[str, bool]]:
    """The fewest (folder, recursive) watches that reach every folder and enter no ignored tree."""
    mixed = {""}  # folders with an ignored tree somewhere below, which cannot be watched recursively
    for folder in folders:
        if not TOOL_CACHES.issuperset(folder.skipped):
            parts = folder.path.split("/")
            mixed.update("/".join(parts[:depth]) + "/" for depth in range(1, len(parts)))
    tops = [folder.path for folder in folders if _parent(folder.path) in mixed]
    return [(path, path not in mixed) for path in sorted(tops, key=lambda path: path.count("/"))[:MOST_WATCHES]]


def _parent(folder: str) -> str:
    return folder[: folder.rfind("/", 0, -1) + 1]
