"""What any text of a query must be."""

import re

from grepmux.api import BadInput

MAX_QUERY = 16_000
MAX_REPORT = 250_000
"""A report up to this long is shortened to `MAX_QUERY`."""


def check_text(text: str, what: str, *, blank_is_fine: bool, limit: int = MAX_QUERY) -> None:
    if not (text.strip("\r\n") if blank_is_fine else text.strip()):
        raise BadInput(f"{what} is empty. Give the text to look for, or use list to see files.")
    if len(text) > limit:
        raise BadInput(f"{what} is {len(text):,} characters long; the limit is {limit:,}. Search for a part of it.")
    if re.search("[\0\ud800-\udfff]", text):
        raise BadInput(f"{what} holds a NUL or bytes that are not UTF-8, which no text file has. Remove them.")
