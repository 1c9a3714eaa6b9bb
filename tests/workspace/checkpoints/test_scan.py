"""A scan finds changes however they were made."""

import mmap
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.stamps import FINE_TICK_NS
from harness.workspace.checkpoints import Checkpoints
from tests.workspace.checkpoints.disk import command, picture, undo
from tests.workspace.shell import sh

START = "mkdir -p a/b/c d/b/c && for f in f a/f a/b/f a/b/c/f d/f d/b/c/f; do echo $f > $f; done"
PLACES = st.sampled_from(["a", "d", "e", "a/b", "d/b", "a/b/c", "f", "a/f", "a/b/c/f", "d/b/c/f", "../out"])
ACTS = st.sampled_from(
    [
        *("echo $RANDOM >> {0}", "echo $RANDOM > {0}/f", "rm -r {0}", "mkdir -p {0}/b/c", "chmod o+w {0}"),
        *("mv -T {0} {1}", "mv {0} t; mv {1} {0}; mv t {1}", "rm -r {0}; cp -r {1} {0}", "ln {0} {1}", "ln -s f {0}"),
        "ln {0} ../t && echo more >> ../t; rm ../t",
    ]
)
GROW_EVERY_FILE = "find . -type f | while read -r f; do echo >> $f; done", "", ""


def settle(checkpoints):
    """Paths that changed just now are read again whatever their stamps say, which would hide a missed change."""
    time.sleep(FINE_TICK_NS / 1e9)
    checkpoints.prepare()
    return checkpoints


@settings(max_examples=30)
@given(st.lists(st.tuples(ACTS, PLACES, PLACES), min_size=2, max_size=5))
def test_any_change_is_found(tmp_path, acts):
    root = Path(tempfile.mkdtemp(dir=tmp_path)).resolve() / "project"
    root.mkdir()
    sh(root, START)
    checkpoints, pictures = Checkpoints(root, "one"), []
    for turn, (act, *places) in enumerate([*acts, GROW_EVERY_FILE], 1):
        settle(checkpoints)
        pictures.append(picture(root))
        command(checkpoints, turn, root, f"set +e; {act.format(*places)}; true")
    for turn, expected in reversed(list(enumerate(pictures, 1))):
        undo(checkpoints, turn)
        assert picture(root) == expected


def test_a_save_through_a_hard_link_outside_survives_an_undo(root):
    sh(root, "echo one > f")
    checkpoints = settle(Checkpoints(root, "one"))
    sh(root, "ln f ../out; echo mine > ../out")
    command(checkpoints, 1, root, "rm f")
    undo(checkpoints)
    assert (root / "f").read_text() == "mine\n"


def test_a_save_through_an_open_memory_map_survives_an_undo(root):
    sh(root, "echo old > f")
    with (root / "f").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        checkpoints = settle(Checkpoints(root, "one"))
        mapped[:3] = b"new"
        command(checkpoints, 1, root, "rm f")
    undo(checkpoints)
    assert (root / "f").read_text() == "new\n"


@pytest.mark.parametrize(("link", "target"), ["ad", "da"])
def test_a_change_is_not_booked_to_a_folder_that_became_a_link_to_it(root, link, target):
    sh(root, START)
    settle(Checkpoints(root, "one"))
    sh(root, f"rm -r {link}; ln -s {target} {link}")
    checkpoints = settle(Checkpoints(root, "one"))
    assert command(checkpoints, 1, root, f"echo more >> {target}/b/c/f") == [f"{target}/b/c/f"]
