"""A project's data follows it, and goes to no other."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from harness.config import cache_folder, data_folder, folders, identity, load_settings, moves, trust
from harness.retrieval.knowledge.base import Knowledge
from harness.retrieval.knowledge.passages import Origin
from harness.workspace.checkpoints import Checkpoints
from tests.support.driver import Scripted, running
from tests.support.providers import call
from tests.workspace.checkpoints.disk import command, undo
from tests.workspace.shell import sh

SETTINGS = {"check_command": "./check"}
KINDS = {"plain": "true", "git": "git init -q; git add -A; git commit -qm one"}


@pytest.fixture(params=KINDS)
def top(request, tmp_path):
    """It holds the project `a`, which is trusted and has data."""
    sh(tmp_path, f"mkdir a far; cd a; echo 1 | tee one two three; {KINDS[request.param]}")
    (data_folder(tmp_path / "a") / "sessions").touch()
    trust.grant(tmp_path / "a", SETTINGS)
    return tmp_path


def restart():
    folders._settled.clear()


def has(root):
    """Whether a new process there finds the sessions, and the trust."""
    restart()
    return (data_folder(root) / "sessions").exists(), not trust.withheld(root, SETTINGS)


ALL, NONE = (True, True), (False, False)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("mv a b", {"b": ALL}),
        ("mv a far/b; rm far/b/one far/b/two", {"far/b": ALL}),
        ("cp -a a far/b; rm -rf a", {"far/b": ALL}),
        ("cp -a a saved; rm -rf a; mv saved a", {"a": ALL}),
        ("tar cf saved a; rm -rf a; tar xf saved", {"a": ALL}),
        ("mv a b; ln -s b a", {"a": ALL, "b": ALL}),
        ("cp -a a b", {"b": NONE, "a": ALL}),
        ("cp -al a b", {"b": NONE, "a": ALL}),
        ("cp -a a b; mv a c", {"b": NONE, "c": ALL}),
        ("mv a b; cp -a b a", {"a": NONE, "b": ALL}),
        ("mv a far/b; mkdir a", {"a": NONE, "far/b": ALL}),
        ("mv a far/b; mkdir a", {"far/b": ALL, "a": NONE}),
        ("sleep 0.02; cp -r a far/b; rm -rf a", {"far/b": NONE}),
        ("sleep 0.02; mv a far/a; git clone -q far/a a || cp -r far/a a; rm -rf far/a", {"a": NONE}),
        ("rm -rf a; mkdir b", {"b": NONE}),  # it may well get the same inode
        ("rm -rf a; mkdir a", {"a": NONE}),
    ],
)
def test_whose_the_data_is(top, script, expected):
    sh(top, script)
    assert {name: has(top / name) for name in expected} == expected


def test_the_birth_time_serves_where_there_is_no_generation(tmp_path, monkeypatch):
    monkeypatch.setattr(identity, "_generation", lambda _: "")
    sh(tmp_path, "mkdir a")
    first = identity.identity_of(tmp_path / "a")
    sh(tmp_path, "mv a b; sleep 0.02; touch b/x")
    assert identity.identity_of(tmp_path / "b") == first
    sh(tmp_path, "rm -r b; mkdir b")
    assert identity.identity_of(tmp_path / "b") != first


def test_an_original_takes_its_data_back_from_a_copy(top):
    sh(top, "cp -a a b; mv a far/c")
    has(top / "b")
    assert (has(top / "far/c"), has(top / "b")) == (ALL, NONE)


def test_two_projects_can_swap_names(top):
    sh(top, "mkdir b")
    (data_folder(top / "b") / "of-b").touch()
    sh(top, "mv a t; mv b a; mv t b")
    assert (has(top / "a"), has(top / "b")) == (NONE, ALL)
    assert (data_folder(top / "a") / "of-b").exists()


@pytest.mark.parametrize("top", ["git"], indirect=True)
def test_a_clone_into_the_emptied_folder_is_not_trusted(top):
    sh(top, "git clone -q a fork; cd a; rm -rf .git *; sleep 0.02; git clone -q ../fork .")
    assert has(top / "a") == (True, False)


def test_a_project_that_has_not_moved_searches_nothing(top, monkeypatch):
    monkeypatch.setattr(moves, "_find", None)
    assert has(top / "a") == ALL


def test_the_code_index_follows(top):
    (cache_folder(top / "a") / "index").touch()
    sh(top, "mv a b")
    has(top / "b")
    assert (cache_folder(top / "b") / "index").exists()


def test_a_project_that_undo_brings_back_keeps_its_data(top):
    checkpoints = Checkpoints(top / "a", "one")
    command(checkpoints, 1, top, "rm -rf a")
    undo(checkpoints)
    assert has(top / "a") == ALL


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("cd a; rm one two; echo 2 | tee one two three", {"a": ALL}),
        ("mv a far/b; cd far/b; rm one two; echo 2 | tee one two three", {"far/b": ALL}),
        ("cp -a a b", {"b": NONE, "a": ALL}),
        ("mv a b; mkdir a", {"a": NONE, "b": ALL}),
        ("rm -rf a; mkdir a", {"a": NONE}),
        ("cp -r a b; rm -rf a; mv b a", {"a": (True, False)}),
    ],
)
def test_data_from_before_there_were_records(top, script, expected):
    Checkpoints(top / "a", "one").prepare()
    (data_folder(top / "a") / "project.json").unlink()
    sh(top, f"sleep 0.02; {script}")
    assert {name: has(top / name) for name in expected} == expected


@pytest.mark.parametrize("knows_its_root", [True, False])
def test_knowledge_follows_with_its_ids(root, knows_its_root):
    sh(root, r"mkdir docs; printf '# Refunds\nRefunds take nine days.\n' > docs/a.md; echo Zebras. > ../outside.md")
    knowledge = Knowledge(root, load_settings(root))
    knowledge.collection.add([Origin(str(root.parent / "outside.md")), Origin(str(root / "docs"))])
    (found,) = knowledge.search("refunds").passages
    knowledge.close()
    if not knows_its_root:
        with closing(sqlite3.connect(knowledge.collection.ledger.path)) as database, database:
            database.execute("UPDATE setup SET json = json_remove(json, '$.root')")
    moved = root.rename(root.with_name("moved"))
    sh(moved, "echo Llamas graze. > docs/b.md")
    knowledge = Knowledge(moved, load_settings(moved))
    lookup = knowledge.search("refunds", patient=True)
    assert (lookup.problem, lookup.passages[0].id) == ("", found.id)
    assert knowledge.search("llamas").passages and knowledge.search("zebras").passages


async def test_continue_and_undo_work_after_a_move(root, no_indexer):
    async with running(root, Scripted(call("write", path="made", content="x"))) as app:
        await app.send("go")
    moved = shutil.move(root, root.with_name("moved"))
    run = [sys.executable, "-m", "harness", "run", "--continue", "/undo"]
    subprocess.run(run, cwd=moved, stdin=subprocess.DEVNULL, check=True)
    assert list(moved.iterdir()) == []
