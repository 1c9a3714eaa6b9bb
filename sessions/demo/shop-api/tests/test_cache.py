from .case import ShopCase


class CacheTest(ShopCase):
    def test_default(self):
        self.assertEqual(self.cache.get("stock", 0), 0)

    def test_set(self):
        self.cache.set("stock", 7, 60)
        self.assertEqual(self.cache.get("stock"), 7)

    def test_expiry(self):
        self.cache.set("stock", 7, 60)
        self.now += 60
        self.assertIsNone(self.cache.get("stock"))

    def test_delete(self):
        self.cache.set("stock", 7, 60)
        self.cache.delete("stock")
        self.assertIsNone(self.cache.get("stock"))
