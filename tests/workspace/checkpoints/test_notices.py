"""A scan that relies on notices finds all that a look at every path would."""

import os
import sys
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.disk.stamps import FINE_TICK_NS
from harness.workspace.checkpoints import Checkpoints, tree
from tests.workspace.checkpoints.disk import command, picture, undo
from tests.workspace.shell import sh

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux gives notices")

START = "mkdir -p a/b/c d/b/c && for f in f a/f a/b/f a/b/c/f d/f d/b/c/f; do echo $f > $f; done"
PLACES = st.sampled_from(["a", "d", "e", "a/b", "d/b", "a/b/c", "f", "a/f", "a/b/c/f", "d/b/c/f", "../out"])
ACTS = st.sampled_from(
    [
        *("echo $RANDOM >> {0}", "echo $RANDOM > {0}/f", "rm -r {0}", "mkdir -p {0}/b/c", "chmod o+w {0}"),
        *("mv -T {0} {1}", "mv {0} t; mv {1} {0}; mv t {1}", "rm -r {0}; cp -r {1} {0}", "ln {0} {1}", "ln -s f {0}"),
        "ln {0} ../t && echo more >> ../t; rm ../t",
    ]
)


def settle(checkpoints):
    """Until then, recent paths are looked at anyway, which would hide a missing notice."""
    time.sleep(FINE_TICK_NS / 1e9)
    for _ in range(2):
        checkpoints.before_command(0)
        checkpoints.after_command(0, "")


@settings(max_examples=30)
@given(st.lists(st.tuples(ACTS, PLACES, PLACES), min_size=2, max_size=5))
def test_any_change_is_noticed(tmp_path, acts):
    (root := Path(tempfile.mkdtemp(dir=tmp_path)).resolve() / "project").mkdir()
    sh(root, START)
    checkpoints, pictures = Checkpoints(root, "one"), []
    for turn, (act, *places) in enumerate([*acts, ("find . -type f | xargs truncate -s +1", "", "")], 1):
        settle(checkpoints)
        pictures.append(picture(root))
        command(checkpoints, turn, root, f"set +e; {act.format(*places)}; true")
    for turn, expected in reversed(list(enumerate(pictures, 1))):
        undo(checkpoints, turn)
        assert picture(root) == expected


def test_paths_with_no_notice_are_not_looked_at(root, monkeypatch):
    sh(root, START)
    settle(checkpoints := Checkpoints(root, "one"))
    if checkpoints._tree._notices._queue is None:
        pytest.skip("the temporary folder is not on a local disk")
    settle(checkpoints)
    looked_at, suspects = set(), tree.suspects
    monkeypatch.setattr(tree, "suspects", lambda root, seen: looked_at.update(seen) or suspects(root, seen))
    assert command(checkpoints, 1, root, "echo more >> a/b/f") == ["a/b/f"]
    assert looked_at == {"a/b", "a/b/f"}


def test_a_save_through_a_hard_link_outside_survives_an_undo(root):
    sh(root, "echo one > f")
    settle(checkpoints := Checkpoints(root, "one"))
    settle(checkpoints)
    sh(root, "ln f ../out; echo mine > ../out")
    command(checkpoints, 1, root, "rm f")
    undo(checkpoints)
    assert (root / "f").read_text() == "mine\n"


def test_a_save_survives_more_notices_than_the_system_keeps(root):
    sh(root, START)
    settle(checkpoints := Checkpoints(root, "one"))
    settle(checkpoints)
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
        os.utime(root / ("f", "d/f")[number % 2])
    (root / "a/b/f").write_text("mine\n")
    command(checkpoints, 1, root, "rm a/b/f")
    undo(checkpoints)
    assert (root / "a/b/f").read_text() == "mine\n"


@pytest.mark.parametrize("limit", [("LOCAL", set()), ("SHARE_OF_WATCHES", 1 << 40)], ids=["remote", "too many"])
def test_without_notices_every_path_is_looked_at(root, monkeypatch, limit):
    monkeypatch.setattr(f"harness.disk.notices.{limit[0]}", limit[1])
    sh(root, START)
    settle(checkpoints := Checkpoints(root, "one"))
    settle(checkpoints)
    assert command(checkpoints, 1, root, "echo more >> a/b/c/f") == ["a/b/c/f"]


@pytest.mark.parametrize(("link", "target"), ["ad", "da"])
def test_a_folder_that_became_a_link_takes_no_notices_from_its_target(root, link, target):
    sh(root, START)
    settle(Checkpoints(root, "one"))
    sh(root, f"rm -r {link}; ln -s {target} {link}")
    settle(checkpoints := Checkpoints(root, "one"))
    settle(checkpoints)
    assert command(checkpoints, 1, root, f"echo more >> {target}/b/c/f") == [f"{target}/b/c/f"]
