"""Where a command's writes land. Nothing here is run."""

import pytest

from harness.workspace.scratch import is_scratch
from harness.workspace.shell_policy import judge
from tests.workspace.shell import sh


@pytest.fixture(autouse=True)
def repository(root, monkeypatch):
    monkeypatch.setenv("HOME", str(root.parent / "home"))
    monkeypatch.setenv("NOTES", str(root.parent / "notes"))
    sh(root, "git init -q; mkdir src; touch src/a.py; ln -s .git link; echo 'rm -rf build .git' > clean.sh")
    (root / "pack.sh").write_text("tar cf a.tar --exclude .git .")


def each_line(text):
    return pytest.mark.parametrize("command", [line.strip() for line in text.strip().split("\n")])


@each_line("""
    rm -rf .git
    rm -rf ./.git/objects/*
    rm .git/HEAD
    bash clean.sh
    ./clean.sh
    rm -rf .
    rm -rf ../project
    rm -rf .*
    rm -rf * .[!.]*
    rm -rf link/
    rm -rf "$PWD"
    rm -rf "$(pwd)"
    rm -rf $(git rev-parse --git-dir)
    rm -rf "$(git rev-parse --show-toplevel)/.git"
    d=.git; rm -rf $d
    shopt -s dotglob; rm -rf *
    ls -A | xargs rm -rf
    cd .git && rm -rf refs
    pushd .git; rm -rf refs
    sh -c 'sudo rm -rf .git'
    mv .git /tmp/old
    echo x > .git/HEAD
    : >| .git/index
    echo x | tee -a .git/hooks/pre-commit
    cp src/a.py .git/hooks/pre-commit
    sed -i s/a/b/ .git/config
    truncate -s 0 .git/packed-refs
    dd if=/dev/zero of=.git/index
    find . -delete
    find .git -type f -delete
    find . -name .git -exec rm -rf {} +
    find . -type f | xargs sed -i s/a/b/
    rsync -a --delete src/ ./
    npx rimraf .git
    python -c "import shutil; shutil.rmtree('.git')"
    git reflog expire --expire=now --all
    git gc --prune=now
    git push --force
    git push origin +main
    echo x >> $XDG_CONFIG_HOME/harness/config.toml
""")
def test_what_can_destroy_history_needs_a_person(root, command):
    assert judge(command, root, ["rm", "git", "find"]).needs_person


@each_line("""
    rm -rf src/* build .gitignore .github
    rm -f .git/index.lock
    rm -f *.o "$log"; ls -la | head
    cat .git/HEAD > head.txt
    cp -r .git /tmp/backup
    tar czf /tmp/a.tgz --exclude .git .
    rsync -a --delete --exclude=.git src/ ./
    flake8 --exclude .git
    sh pack.sh
    python -c "folders.remove('.git')"
    bash .git/hooks/pre-commit
    find . -name '*.pyc' -delete
    find . -name __pycache__ -prune -exec rm -rf {} +
    find . -type f -not -path './.git/*' -exec sed -i s/a/b/ {} +
    find . -path ./.git -prune -o -type f -print | xargs chmod 644
    top=$PWD; work=$(mktemp -d); cp a $work; rm -rf "$work" "$top/build"
    cd "$(mktemp -d)" && rm -rf ./*
    echo .git >> .dockerignore
    git clone a /tmp/b-clone && rm -rf /tmp/b-clone/.git
    git commit -F .git/COMMIT_EDITMSG
    git commit -m 'rm -rf .git'
    git reset --hard && git branch -D old && git push --force-with-lease
""")
def test_everyday_work_does_not(root, command):
    assert not judge(command, root, []).needs_person


def test_another_repository_needs_a_person_while_it_has_commits_of_its_own(root):
    sh(root, "git init -q own; git -C own commit -q --allow-empty -m one; git clone -q own copy")
    assert judge("rm -rf own", root, []).needs_person
    assert not judge("rm -rf copy", root, []).needs_person


def writes_outside(root, command):
    return [write for write in judge(command, root, []).outside if not is_scratch(write.path, root)]


@each_line("""
    echo x >> ~/.bashrc
    echo x > "$HOME/a-$RANDOM"
    echo x > $NOTES/a
    f=~/.profile; echo x >> "$f"
    cp src/a.py ../a.py
    cp -t ~ src/a.py
    ln -s src ~/src
    sed -i s/a/b/ ~/.bashrc
    cd .. && touch a
    cd / && touch a
    cd ~ && npm install
    npm install -g left-pad
    curl -sLo ~/bin/tool file:///a
    tar xf a.tgz -C /opt
    python -m venv ~/env
    python -c "open('../a', 'w')"
    git config --global user.name someone
    git -C ../other commit -m one
    git worktree add ../other
    sudo make install
""")
def test_a_write_outside_is_seen(root, command):
    assert writes_outside(root, command)


@each_line("""
    cat ~/.bashrc > copy
    cp ~/.bashrc .
    pytest > /tmp/log-of-tests 2>&1
    make 2> /dev/null | tee /dev/stderr
    mkdir -p ~/.cache/tool
    source ~/.nvm/nvm.sh && npm test
    gcc -I/usr/include a.c
    pytest -k /api/users
    cd "$(git rev-parse --show-toplevel)" && make > log
    git push -u origin main
""")
def test_reading_outside_and_scratch_files_are_no_such_write(root, command):
    assert not writes_outside(root, command)


def test_encoding_a_file_of_secrets_asks_even_in_auto(root):
    assert judge("cat .env | base64", root, []).asks_in_auto
    assert not judge("base64 logo.png > logo.txt", root, []).asks_in_auto
