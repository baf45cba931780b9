"""Which host `url_template` names, and which of the user's tokens belong to it."""

import os
import re
from urllib.parse import unquote

from grepmux.kit.hosts.variables import GITLAB_VARIABLES, github_variables, is_github_cloud
from grepmux.kit.http import host_of
from grepmux_checkout.settings import CheckoutSettings


def git_host(settings: CheckoutSettings) -> str:
    """Empty for a folder on this machine, and for a host that depends on the repository's name."""
    template = settings.url_template
    host = host_of(template if "://" in template else template.partition(":")[0] if ":" in template else "")
    return "" if "{" in host else host


def token_from_environment(settings: CheckoutSettings) -> str | None:
    """By the rules of `gh` and `glab`: each variable is for one host."""
    host = git_host(settings)
    names: tuple[str, ...] = ()
    if is_github_cloud(host) or (host and host == host_of(os.environ.get("GH_HOST", ""))):
        names = github_variables(host, os.environ)
    elif host and host == host_of(os.environ.get("GITLAB_HOST") or "gitlab.com"):
        names = GITLAB_VARIABLES
    in_the_clear = settings.url_template.lower().startswith("http:") and (is_github_cloud(host) or host == "gitlab.com")
    return None if in_the_clear else next(filter(None, map(os.environ.get, names)), None)


def api_token(settings: CheckoutSettings, api_url: str) -> str | None:
    """The setting; else the credentials that git uses, if the API is on git's host."""
    host = git_host(settings)
    if settings.token or host_of(api_url) not in (host, f"api.{host}"):
        return settings.token
    in_url = re.match(r"(?i)https?://(?:[^/:]*:)?([^/]+)@", settings.url_template)
    return unquote(in_url[1]) if in_url else token_from_environment(settings)
