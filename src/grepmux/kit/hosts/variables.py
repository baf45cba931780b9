"""Which environment variables hold a host's token. A host's backend and the checkout backend follow the same rules."""

from collections.abc import Iterable, Mapping

from grepmux.kit.http import host_of

GITLAB_VARIABLES = ("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN")


def github_site(address: str) -> str:
    """The host name in clone addresses."""
    return host_of(address).removeprefix("api.").removeprefix("www.")


def is_github_cloud(site: str) -> bool:
    return site == "github.com" or site.endswith(".ghe.com")


def github_variables(site: str, env: Mapping[str, str]) -> tuple[str, ...]:
    if not is_github_cloud(site):
        is_theirs = github_site(env.get("GH_HOST") or site) in (site, "github.com")
        return ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN") if is_theirs else ()
    # In a workflow, GITHUB_TOKEN is of the server that runs it.
    is_theirs = github_site(env.get("GITHUB_SERVER_URL") or site) == site
    return ("GH_TOKEN", "GITHUB_TOKEN") if is_theirs else ("GH_TOKEN",)


def first_set(variables: Iterable[str], env: Mapping[str, str]) -> str | None:
    return next((name for name in variables if env.get(name, "").strip()), None)
