"""A customer's cart."""

from shop.prices import apply_discount


class Cart:
    def __init__(self):
        self.items = []

    def add(self, name, cents):
        self.items.append((name, cents))

    def total(self, coupon=None):
        """The sum of all items, less any discount."""
        cents = sum(price for _, price in self.items)
        return apply_discount(cents, coupon)
