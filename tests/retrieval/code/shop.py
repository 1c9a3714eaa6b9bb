"""A small project to search."""

import msgspec

from harness.config import Settings
from harness.retrieval.code.index import CodeIndex

SHOP = {
    "shop/__init__.py": "",
    "shop/auth/login.py": '''from shop.auth.errors import Denied


def log_in(account, password):
    """Checks the password of an account."""
    if account.password != password:
        raise Denied(account)
    return account.session()
''',
    "shop/auth/errors.py": """from ..audit import write_entry


class Denied(Exception):
    def __init__(self, who):
        write_entry(who)
""",
    "shop/audit.py": "def write_entry(who):\n    print(who)\n",
    "shop/formats/json.py": "def dumps(value):\n    return str(value)\n",
    "shop/invoice.py": '''import json


class Invoice:
    def total_with_tax(self, rate):
        """Adds the tax to the net amount."""
        gross = self.net * (1 + rate)
        return json.dumps(gross)

    def retry(self):
        return self.total_with_tax(0)  # total_with_tax(1) would do too
''',
    "shop/stock.py": "def reserve(item):\n    # 库房盘点之后才能预留\n    item.count -= 1\n    return item\n",
    "web/Basket.jsx": "import './Basket.css'\nexport const Basket = (items) => {\n  return <ul>{items}</ul>\n}\n",
    "web/Basket.css": ".list { margin: 0 }\n",
    "web/invoice.css": ".invoice .total .tax { color: red }\n",
    "deploy/invoice.yaml": "invoice:\n  tax: total\n  replicas: 3\n",
    "tests/test_invoice.py": """from shop.invoice import Invoice


def test_invoice_total_tax():
    assert Invoice().total_with_tax(0)
""",
    "docs/invoice.md": "# Invoice\n\nThe invoice total includes tax.\n",
}


def write(root, files):
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content if isinstance(content, bytes) else content.encode())


def settings(retrieval=None, **task):
    return msgspec.convert({"context_mode": {"layers": {"task": task}}, "retrieval": retrieval or {}}, Settings)


def indexed(root, retrieval=None, **task):
    index = CodeIndex(root, settings(retrieval, **task))
    index.update()
    return index


def paths(found):
    return [one.path for one in found]
