"""Where the service listens."""

import ipaddress
import os
import re
import socket
from dataclasses import dataclass
from typing import Self

from grepmux.api import BadInput, Unavailable

_FORM = re.compile(r"(?:(?:\[(?P<ipv6>[^\]]+)\]|(?P<host>[^:\[\]/\s]*)):)?(?P<port>[0-9]{1,5})")


def ip_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """The address that `host` spells out; None if it is a name."""
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    """Judged by its spelling alone: what another name resolves to can change."""
    ip = ip_of(host)
    return host.lower() == "localhost" if ip is None else ip.is_loopback


@dataclass(frozen=True, slots=True)
class Address:
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `[HOST:]PORT`. With no host it is loopback."""
        found = _FORM.fullmatch(text.strip())
        if found is None or int(found["port"]) > 65535:
            raise BadInput(f"--http takes [HOST:]PORT, such as 8700, 0.0.0.0:8700 or [::1]:8700, not '{text}'.")
        return cls(found["ipv6"] or found["host"] or "127.0.0.1", int(found["port"]))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def listen(self) -> socket.socket:
        """A listening socket. Port 0 takes any that is free."""
        try:
            family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
            listener = socket.create_server((self.host, self.port), family=family)
        except (OSError, UnicodeError, TypeError) as error:
            number = getattr(error, "errno", None) or 0
            cause = os.strerror(number) if number > 0 else "no such host"
            raise Unavailable(f"Cannot listen on {self}: {cause}. Choose another address with --http.") from None
        # Connections inherit this. Without it a reply's body waits 40 ms for its headers to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
