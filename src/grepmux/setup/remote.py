"""The entry of `init --url`, which connects a client to a team's service. It holds no token, only a variable's name."""

import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from grepmux.api import GrepmuxError, checked_url
from grepmux.setup import entry
from grepmux.setup.clients import Client
from grepmux.setup.options import Options, Service
from grepmux.setup.plan import Plan
from grepmux.setup.servers import with_plain_references


def service_at(url: str, token_variable: str | None) -> Service:
    """An address without a path gets the service's own, `/mcp`."""
    if "@" in url.partition("://")[2].partition("/")[0]:
        raise GrepmuxError("--url must not hold credentials. Put the token in the variable GREPMUX_TOKEN.")
    if token_variable is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", token_variable):
        raise GrepmuxError("--token-variable takes the name of a variable, such as GREPMUX_TOKEN, and not a token.")
    url = checked_url(url, "--url")
    return Service(url if urlsplit(url).path else f"{url}/mcp", token_variable)


def add_service_entry(plan: Plan, options: Options, client: Client, service: Service) -> bool:
    """False for a client whose file cannot name a URL."""
    if client.url_key is None:
        advice = f"{client.name} takes no URL in its file. Add {service.url} under Settings, Connectors."
        if len(options.clients) == 1:
            plan.problems.append(advice)
        else:
            plan.note(advice)
        return False
    target, variable = client.target(options.scope), service.token_variable
    wanted: dict[str, Any] = {**client.fixed_for_url, client.url_key: service.url}
    if variable and client.reference:
        wanted["headers"] = {"Authorization": f"Bearer {client.reference % variable}"}
    elif variable:
        wanted["bearer_token_env_var"] = variable
    existing = target.entries(plan).get(entry.NAME, {})
    # What the user added stays, but headers meant for another address must not reach this one.
    kept = existing if existing.get(client.url_key) == service.url else {}
    kept = {key: value for key, value in kept.items() if key not in ("headers", "bearer_token_env_var")}
    target.put(plan, entry.NAME, wanted | {**client.limits, **kept} | wanted)
    if variable and not os.environ.get(variable):
        plan.note(f"Set {variable} to your token where the client starts.")
    address = urlsplit(service.url)
    if variable and address.scheme == "http" and address.hostname not in ("localhost", "127.0.0.1", "::1"):
        plan.note(f"{service.url} is plain HTTP, so the token crosses the network unencrypted.")
    return True


def token_variable_of(own: Mapping[str, Any]) -> str | None:
    """The variable whose value such an entry sends as its token."""
    named = re.search(r"Bearer \$\{(\w+)(?::-)?\}", with_plain_references(str(own.get("headers"))))
    return named[1] if named else str(own.get("bearer_token_env_var") or "") or None
