import base64
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.agent.intake import attachments
from harness.agent.intake.attachments import fetch_page, is_image, load_image, mention_of, mentions
from harness.errors import HarnessError


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ("Look at @src/a.py, then @b.py:10-20.", ["src/a.py", "b.py:10-20"]),
        ("@a.py and @a.py again", ["a.py"]),
        ("mail ann@example.com or first.last+x@example.com, install react@18", []),
        ("see https://example.com/@ann", []),
        ("`@property` and ``a ` @b`` but @c", ["c"]),
        ("```python\n@cache\ndef f(): ...\n```\n@after.py", ["after.py"]),
        ("~~~\n@never_closed", []),
        ("@\"my notes.txt\" @'b c.md':3-4 @d\\ e.txt", ["my notes.txt", "b c.md:3-4", "d e.txt"]),
        ("(see @a.py) and @app/(shop)/[id] or **@b.py**!", ["a.py", "app/(shop)/[id]", "b.py"]),
        ("请看@登录.py，然后看 @b.py。还有@c.py里的函数", ["登录.py", "b.py", "c.py"]),
        ("What is @a.py's job?", ["a.py"]),
        ("read @https://example.com/a_(b)?q=1.", ["https://example.com/a_(b)?q=1"]),
        ("@src/ @.env @packages/@scope/x.js", ["src/", ".env", "packages/@scope/x.js"]),
        ("@@ -1,2 +1,2 @@ and @ alone", []),
    ],
)
def test_mentions(text, targets):
    assert mentions(text) == targets


@given(st.text("ab .,()/`'中。", min_size=1, max_size=12).filter(str.strip))
def test_a_completed_name_is_read_back(name):
    assert mentions(f"see {mention_of(name)} now") == [name]


def test_an_image_is_typed_by_its_content(tmp_path):
    (path := tmp_path / "shot.PNG").write_bytes(data := b"\xff\xd8\xff\xe0 a JPEG")
    assert is_image(path)
    assert load_image(path) == f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"


@pytest.mark.parametrize(("size", "reason"), [(10, "not a PNG"), (4_000_000, "3.75 MB at most")])
def test_a_bad_image_is_refused(tmp_path, size, reason):
    (path := tmp_path / "a.png").write_bytes(bytes(size))
    with pytest.raises(HarnessError, match=reason):
        load_image(path)


PAGES = {
    "/page": ("text/html", "<title>T</title><script>x()</script><h1>Guide</h1><p>Café</p><pre>a = 1</pre>".encode()),
    "/text": ("text/plain", b"<b>as it is</b>"),
    "/zip": ("application/zip", b"PK"),
    "/huge": ("text/plain", b"x" * 2_100_000),
}


class Pages(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        if self.path == "/slow":
            return time.sleep(1)
        kind, body = PAGES.get(self.path, ("text/plain", b""))
        self.send_response(200 if self.path in PAGES else 302 if self.path == "/moved" else 404)
        self.send_header("Content-Type", kind)
        self.send_header("Location", "/page")
        self.end_headers()
        return self.wfile.write(body)


@pytest.fixture(scope="module")
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


async def test_a_page_comes_as_markdown(site):
    assert await fetch_page(f"{site}/moved") == "## Guide\n\nCafé\n\n```\na = 1\n```"
    assert await fetch_page(f"{site}/text") == "<b>as it is</b>"


@pytest.mark.parametrize(("path", "reason"), [("/gone", "404"), ("/zip", "not text"), ("/huge", "2 MB at most")])
async def test_an_unusable_page_is_explained(site, path, reason):
    with pytest.raises(HarnessError, match=reason):
        await fetch_page(site + path)


async def test_a_fetch_is_bounded_in_time_and_scheme(site, monkeypatch, tmp_path):
    monkeypatch.setattr(attachments, "PAGE_SECONDS", 0.1)
    with pytest.raises(HarnessError, match="no whole answer"):
        await fetch_page(f"{site}/slow")
    with pytest.raises(HarnessError, match="only http"):
        await fetch_page((tmp_path / "a.txt").as_uri())
