import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.errors import HarnessError
from harness.workspace.files import paths
from harness.workspace.files.paths import forbidden_by, is_protected, locate


def test_every_spelling_gives_one_name(root, monkeypatch):
    monkeypatch.setenv("HOME", str(root))
    (root / "src").mkdir()
    (root / "link").symlink_to("src")
    for path in ("src/a", "./src//a", "link/a", "x/../src/a", f"{root}/src/a", "~/src/a"):
        assert locate(root, path) == paths.Place(root / "src/a", "src/a", True)


@pytest.mark.parametrize(
    ("on_disk", "given"),
    [
        ("Shot 9.41\u202fAM.png", "Shot 9.41 AM.png"),
        ("cafe\u0301/re\u0301sume\u0301.md", "café/résumé.md"),
        ("café.md", "cafe\u0301.md"),
        ("Bob’s – notes.md", "Bob's - notes.md"),
    ],
)
def test_a_name_that_looks_the_same_is_found(root, on_disk, given):
    (root / on_disk).parent.mkdir(exist_ok=True)
    (root / on_disk).touch()
    assert locate(root, given).name == on_disk
    assert forbidden_by(root, given, [on_disk])


def test_a_lookalike_must_be_the_only_one_and_its_link_is_followed(root):
    for name in ("a\u202fb", "a\u00a0b"):
        (root / name).touch()
    (root / "way\u202fout").symlink_to(root.parent)
    assert locate(root, "a b").name == "a b"
    assert not locate(root, "way out/x").inside


def test_outside(root):
    (root / "out").symlink_to(root.parent)
    for path in ("../project-b", "out/project-b"):
        assert locate(root, path) == paths.Place(root.parent / "project-b", f"{root}-b", False)


def test_the_case_on_disk_wins_where_case_is_ignored(root, monkeypatch):
    (root / "Src").mkdir()
    monkeypatch.setattr(paths, "_ignores_case", lambda path: True)
    assert locate(root, "sRC/New").name == "Src/New"


@pytest.mark.parametrize("path", ["a\0", "a" * 256, "a/" * 3000, "\ud800"], ids=range(4))
def test_impossible_paths(root, path):
    with pytest.raises(HarnessError):
        locate(root, path)


@pytest.mark.parametrize(
    ("glob", "covered", "free"),
    [
        ("migrations", "app/Migrations/1.sql", "migrations_old/1.sql"),
        ("migrations/", "migrations", "a/migration"),
        ("migrations/**", "migrations/a/b", "other/a"),
        ("./db/*.sql", "x/../db/a.sql", "x/db/a.sql"),
        ("/db", "db/a", "x/db/a"),
        ("{root}/db/*.sql", "db/a.sql", "db/a.py"),
        ("*.lock", "a/uv.lock", "lock"),
        ("../other", "../other/a", "other/a"),
        ("app/[id]/", "app/[id]/page.tsx", "app/id/page.tsx"),
        ("#notes", "#notes", "notes"),
        ("café", "cafe\u0301/a", "cafe"),
        (".", "a/b", "../a"),
    ],
)
def test_globs_as_people_type_them(root, glob, covered, free):
    glob = glob.format(root=root)
    assert (forbidden_by(root, covered, ["", "z", glob]), forbidden_by(root, free, [glob])) == (glob, None)


@pytest.mark.parametrize(("path", "glob"), [("link/a", "real/"), ("link/a", "link"), ("real/a", "link/")])
def test_links_do_not_get_round_a_glob(root, path, glob):
    (root / "real").mkdir()
    (root / "link").symlink_to("real")
    assert forbidden_by(root, path, [glob]) == glob


@settings(max_examples=300)
@given(st.text("ab/.*?[]!\\#~- {},", max_size=10), st.text("ab/.[ ", max_size=8))
def test_any_glob_gets_an_answer(root, glob, path):
    assert forbidden_by(root, path, [glob]) in (glob, None)


def test_protected(root):
    names = [".git/config", "sub/.GIT/hooks/x", ".harness/config.toml", ".gitignore", ".github/x"]
    assert [is_protected(locate(root, name)) for name in names] == [True, True, True, False, False]
