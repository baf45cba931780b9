"""Keeps the configuration's secrets out of replies, errors and logs."""

import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

_MASK = "***"
_SECRET_NAME = re.compile(r"(?i)token|secret|passw|credential|auth|cookie|(?:^|[_-])(?:api_?)?key$")
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]+(?=@)")


class Secrets:
    def __init__(self) -> None:
        self._values: list[str] = []

    def add(self, value: object) -> None:
        """Remember a secret setting. Of a map, such as headers, only the entries with a telling name are secret."""
        if isinstance(value, Mapping):
            for name, entry in value.items():
                self.add_if_named_so(name, entry)
        elif isinstance(value, str):
            bare = value.rpartition(" ")[2] if value.lower().startswith(("bearer ", "basic ", "token ")) else value
            forms = {form for form in (bare, quote(bare, safe="", errors="replace")) if len(form) >= 4}
            self._values = sorted({*self._values, *forms}, key=len, reverse=True)

    def add_if_named_so(self, name: str, value: object) -> None:
        if _SECRET_NAME.search(name):
            self.add(value)

    def add_from_url(self, text: str) -> None:
        for credentials in _URL_CREDENTIALS.findall(text):
            _, colon, password = credentials.partition(":")
            if colon or len(credentials) >= 16:
                self.add(password or credentials)
                self.add(unquote(password or credentials))

    def mask(self, message: str) -> str:
        """For the gateway's own words: errors, details and logs."""
        for value in self._values:
            message = message.replace(value, _MASK)
        return message

    def mask_content(self, text: str) -> str:
        """For replies that quote code. A weak secret such as `admin` is left, or it would garble the code."""
        for value in self._values:
            if len(value) >= 16 or (len(value) >= 8 and not value.replace("_", "").isalpha()):
                text = text.replace(value, _MASK)
        return text
