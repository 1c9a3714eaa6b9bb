import errno
import queue
import shutil

import pytest
from watchdog.observers.api import BaseObserver

from harness.workspace.files.watcher import Watcher


@pytest.fixture
def until(root):
    """Waits for the given paths to be reported, and returns all that were."""
    for folder in ("src/deep", "web/node_modules/x", "build"):
        (root / folder).mkdir(parents=True)
    (root / ".gitignore").write_text("build/\n*.log\n")
    (root / "src/deep/a.py").write_text("1")
    reports = queue.Queue()
    watcher = Watcher(root, reports.put)
    watcher.start()
    assert watcher.watching.wait(20)

    def wait(*paths):
        seen = set()
        while not seen.issuperset(paths):
            seen |= reports.get(timeout=20)
        return seen

    yield wait
    watcher.stop()


def test_atomic_saves_renames_and_deletes(root, until):
    (root / "src/deep/tmp").write_text("2")
    (root / "src/deep/tmp").replace(root / "src/deep/a.py")
    assert "src/deep/a.py" in until("src/deep/a.py")
    (root / "src").rename(root / "lib")
    assert "lib/deep/a.py" in until("src/deep/a.py", "lib/deep/a.py")
    (root / "lib/deep/b.py").write_text("3")
    assert "lib/deep/b.py" in until("lib/deep/b.py")
    shutil.rmtree(root / "lib")
    assert "lib/deep/a.py" in until("lib/deep/a.py", "lib/deep/b.py")


def test_a_new_folder_is_watched(root, until):
    (root / "new/inner").mkdir(parents=True)
    for text in ("1", "2"):
        (root / "new/inner/a.py").write_text(text)
        assert until("new/inner/a.py") == {"new/inner/a.py"}


def test_ignored_files_and_reads_are_silent(root, until):
    (root / "src/deep/a.py").read_text()
    for path in ("build/x.py", "web/node_modules/x/y.js", "src/x.log", "web/app.js"):
        (root / path).write_text("1")
    assert until("web/app.js") == {"web/app.js"}


def test_running_out_of_watches_is_not_fatal(root, monkeypatch):
    def refuse(*args, **kwargs):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(BaseObserver, "schedule", refuse)
    watcher = Watcher(root, print)
    watcher.start()
    assert watcher.watching.wait(20)
    watcher.stop()
