import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from harness.errors import HarnessError
from harness.retrieval.code.building.embedding import describe
from harness.retrieval.code.model import FILES, LocalModel
from harness.retrieval.code.symbols import outline
from tests.retrieval.code.shop import SHOP, indexed, paths, write

TOPICS = [("tax", "levy", "impuesto"), ("password", "passphrase"), ("lluvia",)]


class Topics(BaseHTTPRequestHandler):
    """An embedding server that knows three topics."""

    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.server.texts += texts
        vectors = [[*(float(any(word in text for word in topic)) for topic in TOPICS), 0.1] for text in texts]
        rows = [{"object": "embedding", "index": at, "embedding": vector} for at, vector in enumerate(vectors)]
        self.send_response(self.server.status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"object": "list", "data": rows, "model": "topics"}).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Topics) as server:
        server.texts, server.status = [], 200
        server.settings = {
            "embedding_model": "openai/topics",
            "embedding_api_base": f"http://127.0.0.1:{server.server_port}/v1",
        }
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def embedded(shop, root, server):
    index = indexed(root, server.settings)
    assert index.retrieve("impuesto") == []
    index.embed()
    server.texts.clear()
    return index


def test_meaning_finds_what_shares_no_word(embedded):
    hit = embedded.retrieve("impuesto")[0]
    assert (hit.path, hit.reason, hit.symbols[0].name) == ("shop/invoice.py", "close in meaning", "Invoice")
    assert embedded.status().endswith("openai/topics")
    assert embedded.retrieve("lluvia en Sevilla") == []


def test_meaning_is_a_second_opinion_on_words(shop, embedded):
    by_chance = "net gross amount"  # the words meet in a function, but the file is about something else
    assert paths(shop.retrieve(by_chance)) == ["shop/invoice.py"]
    assert embedded.retrieve(f"{by_chance} lluvia") == []


def test_a_clear_query_is_not_embedded(embedded, server):
    assert paths(embedded.retrieve("total_with_tax")) == ["shop/invoice.py"] and server.texts == []


def test_only_new_text_is_embedded_and_never_a_secret(embedded, root, server, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", secret := "zq8lk2vnx7rw4tby")
    added = f'\n\ndef release(item):\n    """Frees it with {secret}."""\n    item.count += 1\n    return item\n'
    write(root, {"shop/stock.py": SHOP["shop/stock.py"] + added})
    index = indexed(root, server.settings)
    index.embed()
    assert [text.partition(".")[0] for text in server.texts] == ["shop stock", "release"]
    index.search(f"levy {secret}")
    assert len(server.texts) == 3 and "tby" not in "".join(server.texts)


def test_a_failing_model_leaves_lexical_search(embedded, server):
    server.status = 400
    assert paths(embedded.search("some levy on a gross figure")) == ["shop/invoice.py"] and server.texts


def test_embeddings_can_be_turned_off(embedded, root, server):
    index = indexed(root, server.settings, use_embedding=False)
    assert index.search("impuesto") == server.texts == [] and index.status().endswith("lexical")


def test_a_damaged_local_model_is_removed(root):
    model = LocalModel()
    write(model._folder, dict.fromkeys(FILES, "junk"))
    with pytest.raises(HarnessError, match="damaged"):
        model.embed(["x"])
    assert not model.present


def test_descriptions_are_plain_words():
    text = "/**\n * Sends one mail. Slowly.\n * @param to\n */\nfunction sendMail(to) {\n  a()\n  b()\n}\n"
    texts = describe("src/mail/index.js", outline("a.js", text), text.split("\n"))
    assert texts == {-1: "src mail. . send mail", 0: "send mail. sends one mail"}
