"""What any text of a query must be."""

import re

from grepmux.api import BadInput

MAX_QUERY = 16_000


def check_text(text: str, what: str, *, blank_is_fine: bool) -> None:
    if not (text.strip("\r\n") if blank_is_fine else text.strip()):
        raise BadInput(f"{what} is empty. Give the text to look for, or use list to see files.")
    if len(text) > MAX_QUERY:
        raise BadInput(f"{what} is {len(text):,} characters long; the limit is {MAX_QUERY:,}. Search for a part of it.")
    if re.search("[\0\ud800-\udfff]", text):
        raise BadInput(f"{what} holds a NUL or bytes that are not UTF-8, which no text file has. Remove them.")
