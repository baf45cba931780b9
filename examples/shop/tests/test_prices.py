from shop.prices import apply_discount


def test_welcome_coupon():
    assert apply_discount(1000, "WELCOME") == 900
