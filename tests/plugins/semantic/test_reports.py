"""Pasted reports, and questions in scripts without spaces, through the `search` tool."""

import unicodedata

import pytest

from tests.plugins.semantic.sample import WORDS_ONLY, ask, paths, report, service
from tests.support.trees import git, git_repo, write_tree

SHOP = {
    "shop/cart.py": '''\
from shop.money import round_cents


class Cart:
    def add(self, item, count):
        self.items.append((item, count))

    def clear(self):
        self.items = []

    def total(self):
        """The price of all items."""
        return round_cents(sum(item.price * count for item, count in self.items))

    def apply_coupon(self, coupon):
        if coupon.expired:
            raise ValueError("this coupon is past its date")
        self.discount = coupon.percent
''',
    "shop/wishlist.py": "class Wishlist:\n    def add(self, item):\n        self.items.add(item)\n\n"
    "    def total(self):\n        return len(self.items)\n",
    "shop/money.py": "def parse_amount(text):\n    return float(text)\n\n\n"
    "def round_cents(value):\n    return int(value)\n",
    "tools/environment.py": 'def describe():\n    """Python version, operating system, expected behavior."""\n',
}
TEMPLATE = """\
<!-- Describe the environment, the Python version and the operating system. -->
### Describe the bug
{}

### Expected behavior
It should work.

### Environment
- Python version: 3.12
- Operating system: Linux
- [x] I have searched for the expected behavior in this environment
"""


def symbols(answer):
    return [span["symbol"] for hit in answer["hits"] for span in hit["spans"]]


async def test_a_report_gives_several_definitions_of_the_likely_file(connect, tmp_path):
    text = "The discount is lost\n" + TEMPLATE.format("After `apply_coupon`, `Cart.total()` is the full price.")
    async with connect(service(tmp_path, SHOP), backends=WORDS_ONLY) as gateway:
        answer = await ask(gateway, text)
    assert paths(answer)[0] == "shop/cart.py" and "tools/environment.py" not in paths(answer)
    assert set(symbols(answer)[:2]) == {"Cart.total", "Cart.apply_coupon"}


async def test_a_name_leads_to_what_it_calls(connect, tmp_path):
    text = "Off by a fraction\n" + TEMPLATE.format("`Cart.total()` gives 9 where 9.99 is due.")
    async with connect(service(tmp_path, SHOP), backends=WORDS_ONLY) as gateway:
        shown = symbols(await ask(gateway, text))
    assert shown[0] == "Cart.total" and "round_cents" in shown[:10]


@pytest.mark.parametrize(
    "place",
    [
        'Traceback (most recent call last):\n  File "C:\\app\\shop\\wishlist.py", line 90, in total\n    x = y',
        "See https://example.com/acme/shop/blob/main/shop/wishlist.py#L6 for the cause.",
        "It is somewhere in shop.wishlist.Wishlist.total as far as I can tell.",
    ],
)
async def test_frames_links_and_module_names_point_at_a_definition(connect, tmp_path, place):
    async with connect(service(tmp_path, SHOP), backends=WORDS_ONLY) as gateway:
        answer = await ask(gateway, "Wrong number of items\n" + TEMPLATE.format(place))
    assert symbols(answer)[0] == "Wishlist.total"


async def test_a_long_or_odd_report_gets_a_short_reply(connect, tmp_path):
    story = "The total price of the items in a cart is wrong after a coupon. "
    many = {f"shop/cart_{n}.py": SHOP["shop/cart.py"] for n in range(40)}
    odd = [
        story * 60,
        story + "\n```\n" + "a.b/" * 900,
        "<!--\n" + story * 9,
        "\n".join("?" * 40),
        story + "\n" + "(" * 3000,
    ]
    async with connect(service(tmp_path, many), backends=WORDS_ONLY) as gateway:
        for text in odd:
            assert report(await ask(gateway, text))[0] == "ok"
        reply = await gateway.call("search", query="Wrong total\n" + story * 60)
    assert "def total" in reply.text and len(reply.text.encode()) < 8000


async def test_commits_count_only_up_to_the_one_that_is_checked_out(connect, tmp_path):
    root, text = tmp_path / "repo", "Uploads hit the limit\nLarge uploads are refused, since the limit is far too low."
    git_repo(root, {"a.py": "limit = 1\n", "b.py": "limit = 2\n"})
    write_tree(root, {"b.py": "limit = 3\n"})
    git(root, "commit", "-am", "Raise the upload limit")
    async with connect(root, backends=WORDS_ONLY) as gateway:
        assert paths(await ask(gateway, text))[0] == "b.py"
        git(root, "checkout", "HEAD~1")
        assert paths(await ask(gateway, text))[0] == "a.py"


COMMENTS = {
    "retry_login": "登录失败后重试三次",
    "send_mail": "给用户发送邮件",
    "drop_key": "古い鍵の削除",
    "save_settings": "ユーザー設定をデータベースに保存する",
    "cancel_order": "주문을 취소하고 결제 금액을 환불한다",
    "check_password": "사용자의 비밀번호를 검증한다",
}


async def test_questions_without_spaces_find_the_comments_that_share_their_words(connect, tmp_path):
    code = "".join(f"def {name}():\n    # {comment}\n    return 1\n\n\n" for name, comment in COMMENTS.items())
    expected = {
        "用户登录失败时如何重试": "retry_login",
        "在哪里发送email给用户？": "send_mail",
        "鍵を消すのはどこですか": "drop_key",
        "ﾃﾞｰﾀﾍﾞｰｽへの保存はどこ": "save_settings",
        "환불은 어디에서 하나요": "cancel_order",
        unicodedata.normalize("NFD", "비밀번호 검증은 어떻게 하나요"): "check_password",
    }
    async with connect(service(tmp_path, {"app.py": code}), backends=WORDS_ONLY) as gateway:
        assert {question: symbols(await ask(gateway, question))[0] for question in expected} == expected
