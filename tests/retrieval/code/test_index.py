import os
import queue
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.config import Settings, cache_folder
from harness.errors import HarnessError
from harness.retrieval.code.building import updating
from harness.retrieval.code.index import CodeIndex
from tests.retrieval.code.shop import SHOP, indexed, paths, write


def test_an_empty_or_unbuilt_index_finds_nothing(root):
    index = CodeIndex(root, Settings())
    assert (index.ready, index.search("x"), index.status()) == (False, [], "not built yet")
    index.update()
    assert (index.ready, index.search("x"), index.definitions("x"), index.callers("x")) == (True, [], [], [])


def test_only_changed_files_are_read_again(shop, root):
    write(root, {"shop/new.py": "def zebra(): pass"})
    steps = []
    shop.update(progress=lambda *counts: steps.append(counts))
    assert steps == [(1, 1)] and paths(shop.search("zebra")) == ["shop/new.py"]


def test_results_follow_the_disk_with_no_watcher(shop, root):
    file = root / "shop/stock.py"
    assert shop.search("reserve")[0].symbols[0].first == 1
    before = file.stat()
    file.write_bytes(b"\n" + file.read_bytes()[:-1])
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert shop.search("reserve")[0].symbols[0].first == shop.definitions("reserve")[0].first == 2
    file.unlink()
    assert shop.search("reserve") == []


def test_the_next_query_sees_what_the_watcher_reported(shop, root):
    write(root, {"shop/new.py": "zebra = 1", ".gitignore": "secret.py", "secret.py": "zebra = 1"})
    shop.changed({"shop/new.py", "secret.py", "../outside.py", "shop"})
    assert paths(shop.search("zebra")) == ["shop/new.py"]


def test_secrets_and_binaries_stay_out(root):
    value = "zqxlkvvnxrrwtbyy"
    write(
        root, {".env": f"DB_PASSWORD={value}\n", "a.py": f"def connect(password='{value}'): pass\nconnect('{value}')"}
    )
    write(root, {"blob.bin": b"\0\1zebra\0" * 9, "huge.bin": b"\0" * 300_000})
    index = indexed(root)
    assert index.search(value) == index.search("zebra blob huge") == []
    assert value not in repr([index.search("connect"), index.definitions("connect"), index.callers("connect")])
    assert not any(value.encode() in file.read_bytes() for file in cache_folder(root).iterdir())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_found_however_it_is_saved(root, encoding):
    write(root, {"a.py": "# Le café est très chaud\r\ndef brew():\r\n    pass\r\n".encode(encoding)})
    assert [(hit.path, hit.symbols[0].first) for hit in indexed(root).search("cafe")] == [("a.py", 2)]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"junk" * 999, lambda data: data[: len(data) // 2], lambda data: data.replace(b"<u4", b"<u2")],
)
def test_a_damaged_index_is_built_again(shop, root, damage):
    shop.close()
    (file,) = cache_folder(root).glob("*.db")
    file.write_bytes(damage(file.read_bytes()))
    assert paths(CodeIndex(root, Settings()).search("reserve")) == paths(shop.search("reserve")) == ["shop/stock.py"]


def test_an_interrupted_build_keeps_its_work(root, monkeypatch):
    monkeypatch.setattr(updating, "BATCH_BYTES", 1)
    write(root, SHOP)
    index, totals = CodeIndex(root, Settings()), set()
    with pytest.raises(ZeroDivisionError):
        index.update(progress=lambda done, total: 1 / (done - 3))
    assert not index.ready
    index.update(progress=lambda done, total: totals.add(total))
    assert totals == {len(SHOP) - 3}


def test_too_many_files_or_a_bad_glob_is_a_clear_error(shop, root, monkeypatch):
    with pytest.raises(HarnessError, match=r"retrieval\.tags"):
        indexed(root, {"tags": {"x": ["[z-a]"]}}).search("tax")
    monkeypatch.setattr(updating, "MOST_FILES", 3)
    with pytest.raises(HarnessError, match="over 3 files"):
        shop.update()


EDITS = st.lists(st.tuples(st.sampled_from("abcdef"), st.lists(st.sampled_from(["fox", "owl", "elk"]), max_size=3)))


@settings(max_examples=12)
@given(edits=EDITS)
def test_saves_leave_the_index_that_a_fresh_build_gives(tmp_path_factory, monkeypatch, edits):
    monkeypatch.setattr(updating, "MOST_ALIKE", 2)
    root = tmp_path_factory.mktemp("saves")
    index = indexed(root)
    for name, words in edits:
        write(root, {f"{name}.py": "".join(f"def {word}():\n    {name}_{word}()\n" for word in words)})
        if not words:
            (root / f"{name}.py").unlink()
        index.update({f"{name}.py"})
        index.search("owl")
    found = {hit.path: hit for hit in index.search("fox owl")}
    index._database.discard()
    assert found == {hit.path: hit for hit in indexed(root).search("fox owl")}


def test_threads_and_instances_share_one_index(root):
    write(root, SHOP)
    indexes = [CodeIndex(root, Settings()) for _ in range(2)]

    def work(number):
        write(root, {f"n{number}.py": f"def zebra{number}(): pass"})
        indexes[number % 2].update()
        return indexes[1 - number % 2].search(f"zebra{number}")[0].path

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [f"n{number}.py" for number in range(8)]


def test_the_background_builds_and_follows_changes_offline(root):
    write(root, SHOP | {"numpy.py": "raise SystemExit", "harness/__init__.py": "raise SystemExit"})
    index, reports = CodeIndex(root, Settings()), queue.Queue()
    index.start_background(reports.put)
    while reports.get(timeout=60):
        pass
    assert index.ready and index.status() == f"{len(SHOP) + 2} files, lexical"
    many = {f"many/n{number}.py": "zebra = 1" for number in range(30)}
    write(root, many)
    index.changed(set(many))
    while len(index.search("zebra", 50)) < len(many):
        with pytest.raises(queue.Empty):
            reports.get(timeout=0.05)
    index.close()


def test_the_background_dies_with_its_parent(root):
    script = (
        "import pathlib, sys, harness.config as c, harness.retrieval.code.index as i\n"
        "i.CodeIndex(pathlib.Path(), c.Settings()).start_background(lambda text: print('numpy' in sys.modules))\n"
        "input()"
    )
    with subprocess.Popen([sys.executable, "-uc", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"False\n"
        (child,) = psutil.Process(parent.pid).children()
        assert child.nice() == 19
        parent.send_signal(signal.SIGKILL)
    assert not psutil.wait_procs([child], timeout=5)[1] or child.status() == psutil.STATUS_ZOMBIE
