"""The settings that every backend which speaks HTTP takes, so that a private CA or a proxy is set up in one way."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from grepmux.api import HttpService, setting
from grepmux.api.http import proxy_for, trusted_certificates


@dataclass(frozen=True)
class ConnectionSettings:
    """A base for a kind's settings."""

    headers: Mapping[str, str] = setting("More headers to send with each request.", {}, secret=True)
    ca_file: Path | None = setting("PEM certificates to trust in place of the usual authorities.", None)
    verify_tls: bool = setting("Whether to check the server's certificate.", True)
    proxy: str | None = setting("A proxy's address. Without it, `HTTPS_PROXY` and `NO_PROXY` apply.", None, secret=True)

    def http_service(self, url: str, *, headers: Mapping[str, str] | None = None, **options: Any) -> HttpService:
        """The server at `url`. The options are those of `HttpService`, and the user's headers win over `headers`."""
        theirs = {name.lower() for name in self.headers}
        ours = {name: value for name, value in (headers or {}).items() if name.lower() not in theirs}
        return HttpService(
            url,
            headers={**ours, **self.headers},
            ca_file=self.ca_file,
            verify_tls=self.verify_tls,
            proxy=self.proxy,
            **options,
        )

    def transport_options(self, url: str) -> dict[str, Any]:
        """The `verify` and `proxy` of an httpx transport, for a library that makes its own requests. It blocks."""
        return {"verify": trusted_certificates(self.ca_file, self.verify_tls), "proxy": self.proxy or proxy_for(url)}

    @classmethod
    def variable_for(cls, key: str, values: Mapping[str, Any], env: Mapping[str, str]) -> str | None:
        """The environment variable that supplies `key` when YAML does not, given the `values` that YAML sets.

        Credentials in the environment belong to the server that the environment names, so another `url` gets none.
        """
        declared: dict[str, str | None] = {field.name: field.metadata.get("env") for field in fields(cls)}
        their_url = env.get(declared.get("url") or "", "")
        elsewhere = their_url.strip() and host_of(their_url) != host_of(values.get("url") or their_url)
        return None if elsewhere and key in ("token", "username", "password") else declared[key]


def host_of(address: str) -> str:
    """The host name in a URL or in a bare `host:port`, in lower case; empty if it has none."""
    try:
        return urlsplit(address.strip() if "://" in address else f"//{address.strip()}").hostname or ""
    except ValueError:
        return ""
