"""The repository that the contract suite searches. It holds the inputs that search engines most often get wrong."""

import re
from collections.abc import Mapping
from types import MappingProxyType

from grepmux.api import split_lines

SAMPLE_NAME = "sample"
"""The project under which a remote backend must serve `SAMPLE`."""

SAMPLE: Mapping[str, str] = MappingProxyType(
    {
        "src/cart.py": (
            "# ééé 🙂\n"
            "class Cart:\n"
            "    def apply_discount(self, coupon):\n"
            '        """Take the percentage of a coupon off the price."""\n'
            "        return self.price * (100 - coupon) // 100\n"
        ),
        "src/net/client.py": (
            "from cart import Cart\n\n\n"
            "def fetch(url):\n"
            "    # a OR b, or --dry-run, gives 404 in src/net\n"
            '    return Cart().apply_discount(foo("x"))\n'
        ),
        "src/with space.js": "const Apply_Discount = 1;\r\nconst answer = () => { return 41 };\r\n// ends in 41\r\n",
        ".github/notes.md": "Call apply_discount last.\n",
        "data/long.txt": "".join(f"needle {number}\n" for number in range(150)),
        **{f"data/part{number:02}.txt": f"hay\nneedle in part {number}\n" for number in range(30)},
    }
)
"""Text by path."""


def lines_matching(pattern: str, *, ignore_case: bool = False) -> list[tuple[str, int]]:
    """The path and number of each line of the sample that matches, in order."""
    return sorted(
        (path, number)
        for path, text in SAMPLE.items()
        for number, line in enumerate(split_lines(text), 1)
        if re.search(pattern, line, re.IGNORECASE if ignore_case else 0)
    )
