import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.records.output import is_error_line
from harness.records.text import CONTROLS
from harness.secrets import Secrets
from harness.workspace.exec.capture import BINARY, Capture, Cleaner

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
ERRORS = [
    *("E   assert 1 == 2", "ValueError: bad", "a.c:1:2: error: x", "fatal: no", "Traceback (most recent call last):"),
    *("not ok 3", "npm ERR! x", "make: *** [all] 2", "  ✗ adds", "CRITICAL x", "2 failed", "Segmentation fault"),
    *("x: command not found", "No such file or directory", "Permission denied", "Connection refused", "构建失败"),
    *("thread 'main' panicked at", "undefined reference to f", "Caused by: x", "java.io.IOException: x"),
]


def cleaned(root, data, size=65_536):
    cleaner = Cleaner(Secrets(root))
    return "".join(cleaner.feed(data[start : start + size]) for start in range(0, len(data), size)) + cleaner.flush()


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize(
    ("data", "text"),
    [
        ("\x1b[31m红\x1b[0m\x1b]0;title\x07\x1b[2J\n", "红\n"),
        ("10%\r50%\r\x1b[K100%\r\x1b[K\ndone\r\n", "100%\ndone\n"),
        ("a\r\r\nb\r", "a\nb"),
    ],
)
def test_terminal_codes_go_wherever_reads_end(root, data, text, size):
    assert cleaned(root, data.encode(), size) == text


def test_an_endless_progress_bar_leaves_its_last_state(root):
    assert cleaned(root, b"".join(b"\r%d" % number for number in range(100_000)) + b"\n") == "99999\n"


@given(st.binary(max_size=300), st.integers(1, 50))
def test_no_bytes_can_reach_the_terminal(root, data, size):
    assert not CONTROLS.search(cleaned(root, data, size))


@pytest.mark.parametrize("junk", [random.Random(1).randbytes(3_000_000), bytes(3_000_000)], ids=["random", "zeros"])
def test_binary_data_is_left_out_but_not_the_text_around_it(root, junk):
    text = cleaned(root, b"start\n" + junk + b"\nerror: in the middle\n" + junk + b"\nok\n")
    assert len(text) < 2000 and BINARY in text
    assert text.startswith("start\n") and "error: in the middle\n" in text and text.endswith("ok\n")


def test_text_in_another_encoding_is_not_binary(root):
    assert cleaned(root, "le café est fermé ce soir\n".encode("cp1252") * 500).count("ce soir") == 500


def test_secrets_are_masked_across_colours_and_in_endless_lines(root):
    assert "a1B2" not in cleaned(root, f"{TOKEN[:10]}\x1b[1m{TOKEN[10:]}\n".encode(), 3)
    assert "a1B2" not in cleaned(root, f"{TOKEN} ".encode() * 10_000)


@pytest.mark.parametrize("line", ERRORS)
def test_every_kind_of_error_line_survives_a_gap(line):
    capture = Capture(8000)
    capture.add("fine\n" * 5000 + line + "\n" + "fine\n" * 5000)
    assert is_error_line(line) and f"\n{line}\n" in capture.text()


def test_a_repeated_error_hides_no_other():
    capture = Capture(20_000)
    capture.add("".join(f"ERROR retry {n}\n" for n in range(9000)) + "fatal: the cause\n" + "fine\n" * 9000)
    assert "fatal: the cause" in capture.text() and len(capture.text()) < 30_000


@given(st.lists(st.text("ab\n", max_size=50), max_size=20))
def test_text_within_the_limit_is_whole(pieces):
    capture = Capture(1000)
    for piece in pieces:
        capture.add(piece)
    assert capture.text() == "".join(pieces)
