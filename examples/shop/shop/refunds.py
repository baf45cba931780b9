"""Giving money back."""

from shop.cart import Cart


class Refund:
    def __init__(self, cart: Cart):
        self.cart = cart

    def total(self):
        return -self.cart.total()


def pay_back(bank, card, cart):
    bank.credit(card, Refund(cart).total())
