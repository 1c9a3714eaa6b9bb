import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.workspace.shell_policy import CommandPart, judge
from harness.workspace.shell_policy.readers import SED_SCRIPT
from harness.workspace.shell_policy.syntax import SOUND_WORD
from harness.workspace.shell_policy.words import UNKNOWN, expand


def git(root, *arguments):
    subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments], cwd=root, check=True)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    outside = tmp_path_factory.mktemp("judged").resolve()
    root = outside / "project"
    for name in ("src/a.py", "src/b.py", "README.md", "links/keep", "bare/HEAD", ".env", "../private/key"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("text\n")
    (root / "links/out").symlink_to(outside / "private")
    git(root, "init", "-q")
    return root


def lines(text):
    return [line.strip().replace("⏎", "\n") for line in text.strip().split("\n")]


READ_ONLY = lines(r"""
    cd src && ls && git diff
    cd src; cat ../README.md
    ls && cd src && cat ../README.md
    (cd src && ls); cat README.md
    cd "$(pwd)/src" && ls -la 2>&1 | head -n 5
    cat src/*.py src/{a,b}.py "README.md" 'src/a.py' 2>/dev/null
    git --no-pager log --oneline -5 HEAD~2..HEAD -- src
    git -C src status --short; git grep -n /usr/bin
    git show HEAD@{1}:src/a.py
    git branch -a; git branch --show-current; git remote -v; git stash list; git config user.name; git tag -l 'v*'
    grep -rn "/etc/passwd" src --include=*.py | sort | uniq -c | sort -rn | head
    grep -R 'a\|b$' src
    grep -E "a$|\bb" README.md
    rg -n -g '*.py' '../x' src
    find . -name '*.py' -not -path './.git/*' | wc -l
    find src -name '*.py' | xargs grep -n TODO
    find . -type f \( -name a -o -name b \) -exec wc -l {} +
    sed -n '1,20p;/^class /,/^$/p' src/a.py
    sed 's|/usr|/opt|g' README.md
    awk -F/ '$1 > 2 {print $1}' README.md
    cut -d/ -f1 README.md | tr / _
    for f in src/*.py; do echo "== $f"; wc -l $f; done
    [ -f README.md ] && echo yes || echo no
    if [[ -d src ]]; then ls src; else pwd; fi
    echo "$HOME $(git rev-parse HEAD) ${USER:-me} $? $((1 + 2))" >&2
    diff <(sort src/a.py) <(sort src/b.py)
    LC_ALL=C timeout 5 env NO_COLOR=1 /bin/ls
    bash -c 'cd src && ls'
    cat <<'EOF' | wc -l⏎$(rm x)⏎EOF
    ls \⏎  -l # rm x
    echo 'rm -rf / && $(x)' "a > b" 用户
    cat .env; env | grep KEY | sort
    wc -l < README.md
    set -euo pipefail; command -v git; python3 --version; date +%F
    sleep 1 & wait
""")
ASKS = lines(r"""
    git status && rm x
    git status; rm x
    git status⏎rm x
    git status & rm x
    git status | tee x
    git status $(rm x)
    git status "`rm x`"
    git status $(echo --short)
    git status > file
    git status >> file
    git status &> file
    git status >& file
    git status 2> file
    > file git status
    > file
    { git status; } > file
    git statusx
    git -c core.fsmonitor=x status
    git --git-dir=x status
    GIT_DIR=x git status
    PATH=. git status
    PATH=.; git status
    export GIT_PAGER=x; git status
    ./git status
    sudo git status
    git -C .. status
    cd bare && git status
    git diff --output=x
    git diff --outp x
    git diff --no-index ../private/key README.md
    git grep -Ox a
    git branch new
    git tag v1
    git stash
    git stash -m list
    git config core.pager x
    git remote add a b
    git reflog expire
    cat ../private/key
    cat ../missing
    cat ~/.ssh/config
    cat $HOME/x
    cat "$FILE"
    cat links/out/key
    cat links/*/key
    cat links/out/../x
    cat {README.md,../private/key}
    cat .''./private/key
    cat $'\x2e\x2e/private/key'
    cat .*/private/key
    cat < ../private/key
    cat 2>/dev/null ../private/key
    ls && cat 2>/dev/null ../private/key
    cd .. && ls
    cd && ls
    cd - && ls
    cd links/out; ls
    cd missing; cat ../README.md
    (cd src); cat ../README.md
    cd src | cat ../README.md
    cd src & cat ../README.md
    false && cd src; cat ../README.md
    cd src; for i in 1 2; do cd ..; done; ls
    cd src; command cd ../..; ls
    grep -R x links
    grep -f../private/key README.md
    grep -e x ../private/key
    grep --file=../private/key README.md
    rg --files ..
    rg --pre x y
    find . -delete
    find . -name x -exec rm {} \;
    find . -fprint x
    find links | xargs cat
    echo ../private/key | xargs cat
    sed -i s/a/b/ README.md
    sed -ni p README.md
    sed 'w x' README.md
    sed 's/a/b/e' README.md
    sed -n '1r ../private/key' README.md
    sed -e p -e '1e ls' README.md
    sort -uo x README.md
    sort --out=x README.md
    uniq README.md x
    awk 'BEGIN { system("x") }'
    awk '{ print > "x" }' README.md
    env rm x
    env -S 'rm x'
    timeout 5 rm x
    time -o x ls
    sh -c 'ls; rm x'
    sh -c "$X"
    echo ls | sh
    eval ls
    $X
    ls() { rm x; }; ls
    cat <<EOF⏎  $(rm x)⏎EOF
    cat <<EOF⏎`rm x`⏎EOF
    cat <<EOF > x⏎a⏎EOF
    cat <<EOF | sh⏎a⏎EOF
    cat <<EOF && rm x⏎a⏎EOF
    echo ${a:-`rm x`}
    echo ${a@P}
    echo $((a))
    echo `echo \`rm x\``
    ls⏎\rm x
    ls⏎\⏎rm x
    find . -del\⏎ete
    [ a > x ]
    [[ a -eq 1 ]]
    printf -v PATH .
    date -s now
    for f in ../private/key; do cat $f; done
    for f in README.md; do f=../private/key; cat $f; done
    base64 .env
    cat .env | rev
    env | cut -c1-20
    echo "unfinished
    ls &&
    echo 2>&1>#x
""")
DESTRUCTIVE = lines(r"""
    git reset --hard
    git reset -q --hard HEAD~1
    git -C src reset --har
    git checkout -- .
    git checkout .
    git checkout HEAD src
    git checkout -f main
    git restore .
    git switch --discard-changes main
    git clean -xfd
    git stash clear
    git branch -D old
    git push --force
    git push -uf origin main
    git push origin +main
    git push origin :main
    git -c alias.x='reset --hard' x
    git $ACTION --hard
    ls && (cd src; timeout 5 sh -c "git reset --hard")
    echo $(git reset --hard)
    case a in a) git reset --hard;; esac
    bash <<'EOF'⏎git reset --hard⏎EOF
    eval git reset --hard
    rm -rf .
    rm -rf *
    rm -rf ./*
    rm -r -f ../project
    rm -rf "$PWD"
    rm -rf ~
    rm -rf $BUILD/
    rm -rf .git
    rm -rf links/out/
    sudo /bin/rm --recursive /
    \rm -rf ../private
    cd .. && rm -rf private
    cd src && rm -rf ..
    ls | xargs rm -rf
    find . -delete
    find .. -name '*.py' -delete
""")
BROAD = ["git", "rm", "sudo", "find", "bash", "eval", "npm test", "cp"]


@pytest.mark.parametrize("command", READ_ONLY)
def test_reading_inside_the_project_never_asks(project, command):
    verdict = judge(command, project, [])
    assert (verdict.asks, verdict.destructive, verdict.read_only) == ([], [], True)


@pytest.mark.parametrize("command", ASKS)
def test_a_rule_for_one_part_covers_no_other(project, command):
    verdict = judge(command, project, ["git status", "git diff", "ls", "cat", "echo"])
    assert verdict.asks
    assert not verdict.read_only


@pytest.mark.parametrize("command", DESTRUCTIVE)
def test_destructive_parts_ask_despite_broad_rules(project, command):
    assert judge(command, project, BROAD).destructive


@pytest.mark.parametrize(
    "command",
    lines(r"""
    npm test -- --grep /api/users 2>&1 | tail
    CI=1 timeout 60 npm  "test"
    cd src && npm test
    git add -A && git commit -m "$(cat <<'EOF'⏎Don't fail on (a) `b`⏎EOF⏎)"
    git commit -m "/etc is read; rm -rf . is not"
    git checkout -b topic
    git checkout main
    git restore --staged .
    git clean -nd
    git push -u origin main
    rm -rf build src/*.py
    cp src/a.py src/c.py
    """),
)
def test_allowed_commands_run_but_are_not_read_only(project, command):
    verdict = judge(command, project, BROAD)
    assert (verdict.asks, verdict.destructive, verdict.read_only) == ([], [], False)


@pytest.mark.parametrize(
    "command",
    lines("""
    npm testing
    NODE_OPTIONS=--require=x npm test
    npm test > log
    npm test --prefix=..
    npm test OUT=~/x
    cd .. && npm test
    rm ../private/key
    cp src/a.py .git/hooks/pre-commit
    cp src/a.py .harness/config.toml
    git config alias.x y
    git rebase -x make
    git bisect run make
    """),
)
def test_what_a_rule_does_not_stretch_to(project, command):
    assert judge(command, project, BROAD).asks


def test_a_rule_that_spells_out_an_option_covers_it(project):
    assert not judge("sed -i s/a/b/ README.md; A=1 make", project, ["sed -i", "A=1 make:*"]).asks
    assert judge("sed -i 's/a/b/e' README.md", project, ["sed -i"]).asks
    assert judge("make", project, ["", "'"]).asks


def test_the_parts_are_named(project):
    assert judge("git status && make all > log", project, []).asks == [
        CommandPart("> log", "writes to log"),
        CommandPart("make all", "is not known to only read", "make all"),
    ]


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("npm test -- -u", "npm test"),
        ("npm run build", "npm run build"),
        ("timeout 9 pytest -q tests", "pytest"),
        ("python -m pytest -q", "python -m pytest"),
        ("uv run pytest -q", "uv run pytest"),
        ("git --no-pager commit -m x", "git commit"),
        ("sed -i s/a/b/ README.md", "sed -i"),
        ("python -c 'print(1)'", None),
        ("uv run python -c 1", None),
        ("PYTHONPATH=. pytest -q", "PYTHONPATH=. pytest"),
        ("source .venv/bin/activate", "source .venv/bin/activate"),
        ("python3 - <<'EOF'\nprint(1)\nEOF", None),
        ("rm x", None),
        ("sudo make", None),
        ("bash", None),
    ],
)
def test_the_offered_rule_is_narrow_and_covers_its_command(project, command, rule):
    assert [part.rule for part in judge(command, project, []).asks] == [rule]
    assert not rule or not judge(command, project, [rule]).asks


def test_a_clean_tree_has_nothing_to_lose(root):
    (root / "a").write_text("1")
    (root / ".gitignore").write_text("local\n")
    (root / "local").write_text("1")
    git(root, "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", "first")
    assert not judge("git reset --hard", root, ["git"]).destructive
    assert judge("git clean -fx", root, ["git"]).destructive
    assert judge("make && git reset --hard", root, ["git", "make"]).destructive
    (root / "a").write_text("2")
    assert judge("git reset --hard", root, ["git"]).destructive


def test_a_file_named_like_an_option_is_seen_through_a_wildcard(root):
    (root / "-ox").touch()
    assert not judge("sort *", root, []).read_only


@pytest.mark.parametrize(
    "command",
    [
        "echo " + "$(" * 5000 + "ls" + ")" * 5000,
        "(" * 20000,
        "env " * 1000 + "ls",
        "echo " + "a" * 200_000,
        "ls\0",
        "ls|" * 40000,
    ],
    ids=range(6),
)
def test_past_a_limit_nothing_is_vouched_for(project, command):
    assert not judge(command, project, BROAD).read_only


def test_a_long_chain_is_not_nesting(project):
    assert judge(" && ".join(["ls"] * 1000), project, []).read_only


PIECES = [
    *(
        "echo ",
        "ls ",
        "cat ",
        "touch made",
        "touch made",
        " ",
        " ",
        "\n",
        ";",
        "&&",
        "|",
        "&",
        "#",
        "a",
        "x=",
        "\t",
        "\r",
    ),
    *(
        "'",
        '"',
        "`",
        "\\",
        "\\\n",
        "$",
        "$(",
        "${x:-",
        "${x}",
        "$'",
        "(",
        ")",
        "{",
        "}",
        "[ ",
        " ]",
        "[[ ",
        " ]]",
        "<(",
    ),
    *(">", "made", "2>&1", "<<E\n", "<<'E'\n", "\nE\n", "<<<", "! ", "=", "é", "*", ",", "if ", "; then ", "; fi"),
]


@settings(max_examples=1500)
@given(st.sampled_from(["echo ", "cat ", ""]), st.lists(st.sampled_from(PIECES), max_size=9))
def test_bash_agrees_that_a_read_only_command_writes_nothing(tmp_path_factory, start, pieces):
    (root := tmp_path_factory.getbasetemp() / "empty").mkdir(exist_ok=True)
    command = start + "".join(pieces)
    if judge(command, root, []).read_only and "made" in command:
        subprocess.run(["bash", "-c", command], cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=20)
        assert not list(root.iterdir())


@settings(max_examples=200)
@given(
    st.sampled_from(READ_ONLY + ASKS + DESTRUCTIVE), st.integers(0, 40), st.text(max_size=4) | st.sampled_from(PIECES)
)
def test_any_text_gets_a_consistent_verdict(project, command, at, noise):
    verdict = judge(command[:at] + noise + command[at:], project, [])
    assert verdict.read_only == (not verdict.asks)


WORD_PIECES = [
    "a",
    ".",
    "/",
    "'",
    '"',
    "\\",
    "$",
    "$f",
    "${f}",
    "{",
    "}",
    ",",
    "~",
    " ",
    "\n",
    "$'",
    "\\n",
    "é",
    "=",
    "#",
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(WORD_PIECES), min_size=1, max_size=6).map("".join))
def test_bash_agrees_on_what_a_word_means(project, source):
    words = expand(source, str(project), {"f": "x.y"})
    if SOUND_WORD.fullmatch(source) and UNKNOWN not in "".join(words) and not source.lstrip("\\\n").startswith("#"):
        script = f"f=x.y; printf '%s\\0' {source}"
        printed = subprocess.run(["bash", "-c", script], cwd=project, capture_output=True, text=True).stdout
        assert list(filter(None, printed.split("\0"))) == list(filter(None, words))


SED_PIECES = [
    "s/",
    "s|",
    "s/a/b/",
    "/",
    "|",
    "[",
    "]",
    "^",
    "\\",
    "a",
    ";",
    "\n",
    "p",
    "w x",
    "e",
    "1",
    "{",
    "}",
    "[:a:]",
]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(SED_PIECES), max_size=8).map("".join))
def test_sed_agrees_that_a_harmless_script_opens_nothing(script):
    if SED_SCRIPT.fullmatch(script):
        result = subprocess.run(["sed", "--sandbox", "-e", script], input="", capture_output=True, text=True)
        assert "sandbox mode" not in result.stderr
