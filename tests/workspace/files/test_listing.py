import os
import subprocess

from hypothesis import given
from hypothesis import strategies as st

from harness.workspace.files.listing import not_ignored, project_files


def write(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


def test_ignore_files_apply_at_every_depth_without_git(root):
    write(root, {".gitignore": "\ufeff*.log\r\n[z-a]\r\n\\\r\n", "a/.ignore": "!keep.log\nout/\n"})
    write(root, dict.fromkeys(["x.log", "a/keep.log", "a/out/x.py", "a/b/x.py", "out/x.py"], ""))
    assert project_files(root) == [".gitignore", "a/.ignore", "a/b/x.py", "a/keep.log", "out/x.py"]


def test_only_the_projects_own_regular_files_are_listed(root):
    write(root, dict.fromkeys(["x.py", ".git/HEAD", "a/node_modules/m.js", "env/pyvenv.cfg", "../outside/y"], ""))
    os.mkfifo(root / "pipe")
    os.mkfifo(root / ".gitignore")
    for name, target in {"in": "x.py", "out": "../outside/y", "dir": "../outside", "loop": "loop"}.items():
        (root / name).symlink_to(target)
    assert project_files(root) == ["in", "x.py"]
    assert not_ignored(root, ["x.py", "dir/y", "../outside/y", "/etc/hosts", "env/z", ".git/HEAD"]) == {"x.py"}


def test_a_subfolder_obeys_its_repository_unless_that_ignores_it(root):
    write(root, {".git/info/exclude": "*.tmp", ".gitignore": "/a/*.log\nb/\n"})
    write(root, dict.fromkeys(["a/x.log", "a/x.tmp", "a/x.py", "b/x.tmp"], ""))
    assert (project_files(root / "a"), project_files(root / "b")) == (["x.py"], ["x.tmp"])


PATTERNS = ["*", "*/", "*.py", "a", "a/", "/a", "a/*", "a/**", "**/b", "b/x.py", "a/**/y.log", "x.*", "b/", "/*"]
PATTERNS += ["**", "**/", "a/**/", "a/*/", "a/ ", "/"]
LINES = st.lists(st.builds(str.__add__, st.sampled_from(["", "!"]), st.sampled_from(PATTERNS)), max_size=4)
FILES = [folder + name for folder in ("", "a/", "b/", "a/a/", "a/b/", "b/a/") for name in ("x.py", "y.log")]


@given(outer=LINES, inner=LINES)
def test_it_agrees_with_git(tmp_path_factory, outer, inner):
    root = tmp_path_factory.mktemp("repo")
    write(root, {".gitignore": "\n".join(outer), "a/.gitignore": "\n".join(inner), **dict.fromkeys(FILES, "")})
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    listed = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=root, text=True).split()
    assert project_files(root) == sorted(listed)
    assert not_ignored(root, FILES) == set(listed) & set(FILES)
