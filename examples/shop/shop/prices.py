"""Prices, in cents."""

COUPONS = {"WELCOME": 10, "STAFF": 25}


def apply_discount(cents, coupon):
    """Take the coupon's percentage off a price."""
    return cents * (100 - COUPONS.get(coupon, 0)) // 100
