"""Charging a card."""

import time


class PaymentError(Exception):
    pass


def charge(bank, card, cents, attempts=3):
    """Charge a card, and try again with a growing delay when the bank times out."""
    for attempt in range(attempts):
        try:
            return bank.charge(card, cents)
        except TimeoutError:
            time.sleep(2**attempt)
    raise PaymentError("the bank did not answer")


def checkout(bank, card, cart, coupon=None):
    if not cart.items:
        raise PaymentError(
            "the cart is empty: add an item before you check out",
        )
    return charge(bank, card, cart.total(coupon))
