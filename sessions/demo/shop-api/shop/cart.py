FREE_SHIPPING_FROM = 5000  # cents
SHIPPING = 490


class Cart:
    def __init__(self, prices):
        self.prices = prices
        self.items = {}

    def add(self, sku, quantity=1):
        if sku not in self.prices:
            raise KeyError(sku)
        if quantity < 1:
            raise ValueError("quantity must be at least 1")
        self.items[sku] = self.items.get(sku, 0) + quantity

    def remove(self, sku):
        self.items.pop(sku, None)

    def total(self):
        goods = sum(self.prices[sku] * quantity for sku, quantity in self.items.items())
        return goods + (SHIPPING if 0 < goods < FREE_SHIPPING_FROM else 0)
