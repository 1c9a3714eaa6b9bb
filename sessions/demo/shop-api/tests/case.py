import unittest

from shop import database
from shop.auth import accounts
from shop.auth.login import login
from shop.cache import Cache


class ShopCase(unittest.TestCase):
    """One account, and a clock that moves only when a test moves it."""

    def setUp(self):
        self.now = 0
        self.cache = Cache(lambda: self.now)
        self.database = database.connect()
        self.addCleanup(self.database.close)
        self.account = accounts.register(self.database, "buyer@example.com", "right")

    def login(self, password, email="buyer@example.com"):
        return login(self.database, self.cache, email, password)
