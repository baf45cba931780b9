"""What a stdio server inherits: enough to run, none of the gateway's tokens, and a trail that shows a cycle."""

import hashlib
import os

from mcp.client.stdio import get_default_environment

from grepmux.api import ConfigError
from grepmux_mcp.settings import McpSettings

_TRAIL = "GREPMUX_MCP_TRAIL"
_DEEPEST = 8
_ALSO_INHERITED = frozenset(
    {"LANG", "TZ", "TMPDIR", "GREPMUX_CACHE_DIR", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}
    | {"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"}
)


def environment_for(settings: McpSettings) -> dict[str, str]:
    """Raises if a gateway above this one has started the same server: each copy would start another, without end."""
    trail = os.environ.get(_TRAIL, "").split()
    folder = os.path.realpath(settings.folder or ".")
    step = hashlib.sha256(ascii((settings.fingerprint, folder)).encode()).hexdigest()[:12]
    if step in trail or len(trail) >= _DEEPEST:
        raise ConfigError(
            f"A cycle of gateways: {settings.label} would start itself again. Give it its own --config in `args`."
        )
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name.upper() in _ALSO_INHERITED or name.startswith(("LC_", "XDG_"))
    }
    return {**get_default_environment(), **inherited, **settings.env, _TRAIL: " ".join([*trail, step])}
