import unittest

from shop.cart import Cart


class CartTest(unittest.TestCase):
    def setUp(self):
        self.cart = Cart({"mug": 1200, "kettle": 5000})

    def test_empty_cart_is_free(self):
        self.assertEqual(self.cart.total(), 0)

    def test_small_order_pays_shipping(self):
        self.cart.add("mug")
        self.assertEqual(self.cart.total(), 1690)

    def test_large_order_ships_free(self):
        self.cart.add("kettle")
        self.assertEqual(self.cart.total(), 5000)

    def test_quantities_add_up(self):
        self.cart.add("mug", 2)
        self.cart.add("mug")
        self.assertEqual(self.cart.items, {"mug": 3})

    def test_remove(self):
        self.cart.add("mug")
        self.cart.remove("mug")
        self.assertEqual(self.cart.items, {})

    def test_unknown_product(self):
        self.assertRaises(KeyError, self.cart.add, "sofa")

    def test_zero_quantity(self):
        self.assertRaises(ValueError, self.cart.add, "mug", 0)
