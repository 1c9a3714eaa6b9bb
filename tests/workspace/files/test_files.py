import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.errors import HarnessError
from harness.workspace.files.reading import MAX_FILE_BYTES, decode, lines_of, read_text, signature

CODE = "def add(left, right):\n    return left + right\n\n" * 200
TEXTS = {
    "cp1252": ["café", "Größe ändern", "“quoted” – résumé", "© 2020, €5", "olá, não", "it’s here", "don’t"],
    "cp932": ["日本語のコメント", "設定", "東京", "こんにちは", "表示"],
    "euc_jp": ["日本語のコメント", "設定を表示する"],
    "cp1250": ["Zażółć gęślą jaźń"],
    "cp1251": ["Привет, мир"],
    "gb18030": ["用户登录"],
    "utf-8": ["é", "\x1b[31m╔═╗\x1b[0m", "😀", "# coding: latin-1 é", "<|endoftext|>"],
    **{encoding: ["plain", "日本語 😀"] for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")},
}


@pytest.mark.parametrize(("encoding", "words"), [(encoding, each) for encoding in TEXTS for each in TEXTS[encoding]])
@pytest.mark.parametrize("around", ["", CODE], ids=["alone", "in code"])
def test_text_is_read_as_it_was_written(root, encoding, words, around):
    text = f"{around}# {words}\nx = 1\n{around}"
    (root / "file").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_text(root / "file") == text


@settings(max_examples=200)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")), st.sampled_from(["utf-8", "utf-16"]))
def test_unicode_is_never_taken_for_something_else(text, encoding):
    assert decode(text.encode(encoding)) == text


@settings(max_examples=300)
@given(st.sampled_from([b"", b"\xff\xfe", b"\xef\xbb\xbf", b"a\0b\0", b"\xff\xfe\0\0", b"+/v8"]), st.binary())
def test_any_bytes_decode(start, rest):
    assert isinstance(decode(start + rest), str)


def test_what_is_not_a_text_file_is_refused_at_once(root):
    os.mkfifo(root / "pipe")
    (root / "loop").symlink_to("loop")
    (root / "image").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    (root / "noise").write_bytes(bytes(range(1, 256)) * 4)
    with (root / "huge").open("wb") as huge:
        huge.truncate(MAX_FILE_BYTES + 1)
    causes = {"pipe": "pipe,", ".": "folder", "gone": "not exist", "loop": "links", "huge": "limit is 64 MB"}
    for name, cause in {**causes, "image": "binary", "noise": "binary"}.items():
        with pytest.raises(HarnessError, match=cause):
            read_text(root / name)


def test_lines_are_numbered_as_editors_do():
    assert [lines_of(text) for text in ("", "\n", "a\x0cb\u2028c\nd")] == [[], [""], ["a\x0cb\u2028c", "d"]]


def test_the_signature_sees_a_swap_that_keeps_size_and_time(root):
    for name in "ab":
        (root / name).write_text(name)
        os.utime(root / name, (1, 1))
    before = signature(root / "a")
    (root / "b").replace(root / "a")
    assert signature(root / "a") != before
    assert signature(root / "b") is None
