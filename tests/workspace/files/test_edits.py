import errno
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.errors import HarnessError
from harness.secrets import Secrets
from harness.workspace.files.edits import Conflict, apply, plan_edit, plan_write
from harness.workspace.files.reading import encoding_of, read_text


@pytest.fixture
def file(root):
    return root / "file"


@pytest.fixture
def secrets(root):
    return Secrets(root)


@pytest.fixture
def edit(file, secrets):
    def run(data, old, new, **options):
        file.write_bytes(data)
        apply(plan_edit(file, old, new, secrets, **options))
        return file.read_bytes()

    return run


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"x\r\ny\r\n", "x\ny\n", "x\nz\ny\n", b"x\r\nz\r\ny\r\n"),
        (b"x\r\ny\r\n", "x\r\ny", "y\r\nx", b"y\r\nx\r\n"),
        (b"x\r\ny", "y", "y\nz", b"x\r\ny\r\nz"),
        (b"a\r\nb\nc\r\n", "a\nb\nc\n", "A\nB\nC\n", b"A\r\nB\nC\r\n"),
        (b"a\r\nb\nc\r\n", "a\n", "a\nnew\n", b"a\r\nnew\r\nb\nc\r\n"),
        (b"a\r\nb\nc\r\n", "b", "b\nnew", b"a\r\nb\nnew\nc\r\n"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"\xef\xbb\xbfa\r\nb", "a", "c", b"\xef\xbb\xbfc\r\nb"),
        (b"a\x0cb\rc\n", "c", "d", b"a\x0cb\rd\n"),
        (b"a\rb\rc\r", "a\nb", "a\nnew\nb", b"a\rnew\rb\rc\r"),
        (b"a\rb", "a\rb", "a\rb\rc", b"a\rb\rc"),
        (b"a = 1\n", "1", r"$$ \2 \g<0> $&", b"a = $$ \\2 \\g<0> $&\n"),
        (b"a\n", "a", "é", "é\n".encode()),
        (b"\x81\x8d\xff odd\nx = 1\n", "x = 1", "x = 2", b"\x81\x8d\xff odd\nx = 2\n"),
        # Shift-JIS has two codes for ≒, and decoding forgets which one was used.
        (
            "# 日本語のコメント".encode("cp932") + b"\x87\x90 1\n",
            "1",
            "2",
            "# 日本語のコメント".encode("cp932") + b"\x87\x90 2\n",
        ),
    ],
)
def test_bytes_outside_the_edit_stay(edit, before, old, new, after):
    assert edit(before, old, new) == after


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "# café\r\n"),
        ("cp932", "# 設定を表示\n"),
        ("utf-16-le", "\ufeff# 😀\r\n"),
        ("utf-16-be", "\ufeff# é\n"),
    ],
)
def test_new_text_takes_the_files_encoding(edit, encoding, text):
    comment = text.strip("\ufeff\r\n")
    after = edit(f"{text}x = 1".encode(encoding), "1", f"2 {comment}", encoding=encoding)
    assert after == f"{text}x = 2 {comment}".encode(encoding)


@pytest.mark.parametrize(("encoding", "words"), [("euc-jp", "設定を表示する"), ("cp1252", "café"), ("cp1250", "změny")])
def test_a_guessed_encoding_takes_ascii_and_other_text_only_when_named(edit, file, secrets, encoding, words):
    before = f"# {words}\nx = 1\n".encode(encoding)
    assert edit(before, "x = 1", "x = 2") == before.replace(b"1", b"2")
    with pytest.raises(HarnessError, match="only guessed"):
        edit(before, "x = 1", f"x = '{words}'")
    with pytest.raises(HarnessError, match="only guessed"):
        plan_write(file, f"'{words}'\n", secrets)
    assert edit(before, "x = 1", words, encoding=encoding).decode(encoding) == f"# {words}\n{words}\n"


@pytest.mark.parametrize(
    "start", ["# schön\n", "\ufeff", "# 日本語のコメント\n", "# “ja” – schön\n" * 50], ids=range(4)
)
@pytest.mark.parametrize("stray", [b"\xe9", b"\xff", b"\x92", b"\xe2\x80"])
def test_utf_8_with_a_stray_byte_never_takes_garbage(edit, file, secrets, start, stray):
    before = start.encode() + b"# a" + stray + b" b\nx = 1\n"
    assert edit(before, "x = 1", "x = 2") == before.replace(b"x = 1", b"x = 2")
    for encoding in ("", "cp1252", encoding_of(before)):
        with pytest.raises(HarnessError, match="stray byte at line"):
            edit(before, "x = 1", "größe = 1", encoding=encoding)
        with pytest.raises(HarnessError, match="stray byte at line"):
            plan_write(file, "größe = 1\n", secrets, encoding)
    assert edit(before, "x = 1", "größe", encoding="UTF8") == before.replace(b"x = 1", "größe".encode())


@pytest.mark.parametrize("before", ["x schön".encode() + b"\xc3", b"x \x01\x02 Gr\xf6\xdfe", b"%PDF-1.4 x Gr\xf6\xdfe"])
def test_bytes_that_are_not_utf_8_are_never_extended_unasked(edit, before):
    with pytest.raises(HarnessError, match="Not written"):
        edit(before, "x", "ö")


def test_naming_the_files_own_encoding_keeps_its_mixed_endings(file, secrets):
    file.write_bytes(b"a\r\nb\nc\n")
    assert plan_write(file, "a\nb\nd\n", secrets, "utf-8").after == b"a\r\nb\nd\n"


def test_a_misreading_is_not_saved(file, secrets):
    file.write_bytes("# schön, größe\n".encode() + b"# caf\xe9\n")
    with pytest.raises(HarnessError, match="misreading"):
        plan_write(file, read_text(file) + "x = 1\n", secrets, "utf-8")


@pytest.mark.parametrize(
    ("before", "encoding", "message"),
    [
        ("é x".encode(), "cp1252", "saved as utf-8"),
        ("x".encode("utf-16"), "utf-8", "saved as utf-16"),
        ("Größe x".encode("cp1252"), "utf-8", "not saved as utf-8"),
        ("café x".encode("cp1252"), "euc-jp", "not valid euc_jp"),
        (b"x", "base64", "no encoding"),
    ],
)
def test_a_named_encoding_cannot_overrule_the_bytes(edit, before, encoding, message):
    with pytest.raises(HarnessError, match=message):
        edit(before, "x", "ü", encoding=encoding)


def test_write_converts_to_a_named_encoding(root, file, secrets):
    file.write_bytes("Größe\r\n".encode("cp1252"))
    assert plan_write(file, "Größe 中\n", secrets, "utf-8").after == "Größe 中\r\n".encode()
    assert plan_write(root / "new", "é\n", secrets, "latin-1").after == b"\xe9\n"


@pytest.mark.parametrize("before", [b"a\r\nb\r\n", b"a\rb\r", b"a\nb\r\n", b"a\nb\n"])
def test_write_changes_line_endings_only_when_asked(file, secrets, before):
    file.write_bytes(before)
    kept = plan_write(file, "a\nb\n", secrets)
    assert (kept.after, "line_endings" in kept.note) == (before, b"\r" in before)
    assert plan_write(file, "a\nb\n", secrets, endings="CRLF").after == b"a\r\nb\r\n"
    change = plan_write(file, "a\r\nb\n", secrets, endings="LF")
    assert (change.after, "LF line endings" in change.diff) == (b"a\nb\n", True)


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        ("# it’s 1–2\nx = 1\n", "# it's 1-2\nx = 1", "# it's 1-2\nx = 'a-b'", "# it’s 1–2\nx = 'a-b'\n"),
        ("say(“hi”) — now…", '"hi") -- now...', '"ho") -- now...', "say(“ho”) — now…"),
        ("at 9\u202fAM\u00a0sharp", "9 AM sharp", "10 AM sharp", "at 10\u202fAM\u00a0sharp"),
        ("cafe\u0301 open", "café open", "café shut", "cafe\u0301 shut"),
        ("it's a", "it’s a", "it’s b", "it's b"),
        ("if a:\n\tb('it’s')\n", "if a:\n    b('it's')", "if a:\n    c('it's')", "if a:\n\tc('it’s')\n"),
        ("it’s a\nit's a\n", "it's a", "b", "it’s a\nb\n"),
    ],
)
def test_plain_marks_match_the_files_own_which_stay(edit, before, old, new, after):
    assert edit(before.encode(), old, new).decode() == after


def test_plain_marks_must_match_in_one_place_or_all(edit):
    for before in ("a–b\na—b\n", "a–b\na–b\n"):
        with pytest.raises(HarnessError, match="2 times, at lines 1, 2"):
            edit(before.encode(), "a-b", "a-c")
    assert edit("a–b a–b".encode(), "a-b", "a-c", replace_all=True).decode() == "a–c a–c"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        ("if a:\n\tb()\n", "    b()", "    if c:\n        b()", "if a:\n\tif c:\n\t\tb()\n"),
        (
            "\tif a:\n\t\tb\n",
            "  if a:\n    b\n",
            "  if a:\n    if c:\n      b\nd\n",
            "\tif a:\n\t\tif c:\n\t\t\tb\nd\n",
        ),
        ("\t\tif a:\n\t\t\tb\n", "if a:\n            b", "if c:\n            b\n    d", "\t\tif c:\n\t\t\tb\n\td\n"),
        ("    if a:\n        b\n", "if a:\n    b", "if a:\n    c\nd", "    if a:\n        c\n    d\n"),
        ("if a:\n    b\n", "if a:\n\tb", "if a:\n\tif c:\n\t\tb", "if a:\n    if c:\n        b\n"),
        ("a  \r\n\tb\r\n", "a\n    b\n", "a\n    c\n", "a  \r\n\tc\r\n"),
        ("a\n\tb", "    b\n", "    c\n", "a\n\tc"),
        ("a\n\tb\nc\n", "    b\n", "", "a\nc\n"),
    ],
)
def test_a_match_up_to_whitespace_takes_the_files_indentation(edit, before, old, new, after):
    assert edit(before.encode(), old, new).decode() == after


@pytest.mark.parametrize(
    ("before", "old", "new", "message"),
    [
        (b"x\ny\nx\n\x0c\nx\n", "x", "z", "3 times, at lines 1, 3, 5"),
        (b"aaa", "aa", "b", "2 times"),
        (b"\tx\n\t\tx\n", "    x", "z", "lines 1, 2"),
        (b"a\ndef login(user):\nb\n", "def log_in(user):", "z", "2\tdef login"),
        (b"\ta\n\t\tb\n", "    a\n    b", "    c", "indented differently"),
        (b"a", "", "z", "empty"),
        (b"a", "a", "a", "the same"),
        (b"a\0\1\2", "a", "b", "binary"),
        (b"# caf\xe9\n", "#", "# 中", "only guessed"),
        (b"a", "a", "\ud800", "has no"),
        (b"x" * 2**20, "x", "y", "more than 20 times"),
        (b"x" * 2**20, "x" * 30 + "y", "y", "not in the file"),
        (b"\n" * 2**21 + b"x", "x", "y", "limit for an edit"),
    ],
    ids=range(13),
)
def test_a_refusal_is_clear_bounded_and_changes_nothing(edit, file, before, old, new, message):
    with pytest.raises(HarnessError, match=message) as error:
        edit(before, old, new)
    assert len(str(error.value)) < 2000
    assert file.read_bytes() == before


def test_replace_all(edit):
    assert edit(b"x\r\nx\n", "x", "y\nz", replace_all=True) == b"y\r\nz\r\ny\nz\n"


def test_write_keeps_the_files_conventions_and_makes_folders(root, file, secrets):
    file.write_bytes("\ufeffa\r\nb\n".encode("utf-16-le"))
    apply(plan_write(file, "new\na\nb\n", secrets))
    assert file.read_bytes() == "\ufeffnew\r\na\r\nb\n".encode("utf-16-le")
    for content in ("a\r\n", ""):
        apply(change := plan_write(path := root / f"new/{len(content)}/file", content, secrets))
        assert (change.before, path.read_bytes()) == (None, content.encode())


def test_links_and_mode_stay(root, file, secrets):
    file.write_text("a")
    file.chmod(0o755)
    (link := root / "link").symlink_to("file")
    apply(plan_edit(link, "a", "bb", secrets))
    assert (link.is_symlink(), file.read_text(), file.stat().st_mode & 0o777) == (True, "bb", 0o755)
    (twin := root / "twin").hardlink_to(file)
    for old, new in (("bb", "ccc"), ("ccc", "d")):
        apply(plan_edit(link, old, new, secrets))
        assert twin.read_text() == new
    assert sorted(path.name for path in root.iterdir()) == ["file", "link", "twin"]


def test_a_save_in_the_meantime_survives_and_a_touch_blocks_nothing(file, secrets):
    creation = plan_write(file, "new", secrets)
    file.write_text("a 1")
    change, status = plan_edit(file, "a", "b", secrets), file.stat()
    file.write_text("a 2")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    for late in (change, creation):
        with pytest.raises(Conflict):
            apply(late)
    assert file.read_text() == "a 2"
    change = plan_edit(file, "a", "b", secrets)
    os.utime(file, (1, 1))
    apply(change)
    assert (file.read_text(), file.stat().st_mtime > 1) == ("b 2", True)


def test_a_full_disk_leaves_the_file_whole(root, edit, file, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(HarnessError, match="No space"):
        edit(b"a", "a", "b")
    assert (list(root.iterdir()), file.read_text()) == ([file], "a")


def test_masks_return_to_their_own_file_and_are_noticed_in_another(root, file, secrets):
    (env := root / ".env").write_bytes(b"DB_PASSWORD=s3cr3t-horse\r\nPORT=3000\r\n")
    line = secrets.mask("DB_PASSWORD=s3cr3t-horse")
    change = plan_edit(env, f"{line}\nPORT=3000", f"PORT=4000\n{line}", secrets)
    assert change.after == b"PORT=4000\r\nDB_PASSWORD=s3cr3t-horse\r\n"
    assert "horse" not in change.diff + change.old_text + change.new_text + repr(change)
    assert plan_write(env, f"{line}\n", secrets).after == b"DB_PASSWORD=s3cr3t-horse\r\n"
    elsewhere = plan_write(file, line, secrets)
    assert secrets.placed(elsewhere.old_text, elsewhere.new_text) and not secrets.placed(
        change.old_text, change.new_text
    )
    for probe in ("DB_PASSWORD=s3c", "secret", line[:-3]):  # neither a guess at the value nor half a mask
        with pytest.raises(HarnessError, match="not in the file") as error:
            plan_edit(env, probe, "x", secrets)
        assert "horse" not in str(error.value)


def test_an_edit_cannot_lay_a_secret_bare(file, secrets):
    file.write_text("url = 'postgres://app:s3cr3t-horse@db'\n")
    assert "horse" not in plan_edit(file, "postgres://", "", secrets).new_text


def test_the_diff_shows_the_change_within_a_huge_line(file, secrets):
    file.write_text("a " * 300_000 + "old" + " b" * 300_000 + "\n")
    change = plan_edit(file, "old", "new", secrets)
    assert (change.added, change.removed, "a new b" in change.diff, len(change.diff) < 1000) == (1, 1, True, True)


FRAGMENTS = st.lists(st.sampled_from(["a", "b", "é", "😀", "\n", "\r\n", "\t", " ", "x://u:pa55word@h "]), max_size=12)


@settings(max_examples=300)
@given(FRAGMENTS, FRAGMENTS, st.text("ab\n\t é", max_size=8), st.sampled_from(["utf-8", "utf-16-le", "utf-32-be"]))
def test_an_edit_is_the_plain_replacement_between_untouched_bytes(file, secrets, head, tail, new, encoding):
    head, tail = "\ufeff" + "".join(head), "".join(tail)
    file.write_bytes(f"{head}<\n>{tail}".encode(encoding))
    change = plan_edit(file, "<\n>", new, secrets)
    assert change.after.startswith(head.encode(encoding))
    assert change.after.endswith(tail.encode(encoding))
    assert change.new_text == change.old_text.replace("<\n>", new)


@settings(max_examples=300)
@given(*[st.text("ab\n\t ", max_size=12)] * 3)
def test_a_whitespace_match_changes_only_what_was_asked(file, secrets, text, old, new):
    file.write_text(text)
    try:
        result = plan_edit(file, old, new, secrets).new_text
    except HarnessError:
        return
    assert "".join(result.split()).count("a") == text.count("a") - old.count("a") + new.count("a")
