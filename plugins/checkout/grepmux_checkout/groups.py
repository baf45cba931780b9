"""The repositories of an organisation, a group or a person, as GitHub's or GitLab's API lists them."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import quote

import anyio

from grepmux.api import GrepmuxError, HttpService, NotFound
from grepmux.kit.files import write_atomically
from grepmux.kit.hosts.variables import is_github_cloud
from grepmux_checkout.disk import make_private
from grepmux_checkout.remotes import without_credentials
from grepmux_checkout.settings import CheckoutSettings
from grepmux_checkout.tokens import api_token, git_host

_PAGE_SECONDS = 60
_MAX_PAGES = 500
# Oldest first, so that a repository made during the listing shifts no page.
_GITHUB_ORDER = (("sort", "created"), ("direction", "asc"))
_GITLAB_ORDER = (("order_by", "id"), ("sort", "asc"), ("simple", "true"))
_WHOLE_GROUP = (("include_subgroups", "true"), ("with_shared", "false"))


def group_of(pattern: str) -> str | None:
    """The part of a glob before its first wildcard's folder; None for a plain name or an exception."""
    found = re.match(r"([^!][^*?[]*)/[^/]*[*?[]", pattern)
    return found[1] if found else None


@dataclass(frozen=True, slots=True)
class Members:
    """A group's last listing. It is stored, so that a new gateway and a command need not ask first."""

    listed_at: float = 0
    names: Sequence[str] = ()
    gone: Mapping[str, float] = field(default_factory=dict)
    """When each name that an earlier listing had was first missed."""

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            stored = json.loads(file.read_bytes())
            gone = {name: float(moment) for name, moment in stored["gone"].items()}
            return cls(float(stored["listed_at"]), list(map(str, stored["names"])), gone)
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            return cls()

    def save(self, file: Path) -> None:
        with suppress(OSError):  # It is only listed again sooner.
            make_private(file.parent.parent)
            file.parent.mkdir(exist_ok=True)
            write_atomically(file, json.dumps(asdict(self)).encode())

    def followed_by(self, names: Sequence[str], forget_after: float) -> "Members":
        now, present = time.time(), set(names)
        missed = dict.fromkeys(self.names, now) | dict(self.gone)
        gone = {name: moment for name, moment in missed.items() if name not in present and now - moment <= forget_after}
        return Members(now, sorted(present), gone)


class HostApi:
    def __init__(self, settings: CheckoutSettings) -> None:
        self._settings = settings
        self._urls = _api_urls(settings)
        self.has_token = any(api_token(settings, url) for url in self._urls) or bool(settings.headers)

    async def repositories(self, group: str) -> list[str]:
        """Each address that the API may have is tried, and the one that knows the group is kept."""
        if not self._urls:
            raise GrepmuxError("url_template names no host that could list them; set api_url, or name each repository")
        errors: list[GrepmuxError] = []
        for url in self._urls:
            token = api_token(self._settings, url)
            service = self._settings.http_service(url, token=token)
            try:
                listing = _gitlab(service, group) if url.endswith("/v4") else _github(service, group, bool(token))
                names = await listing
                self._urls = [url]
                return names
            except NotFound:
                continue
            except GrepmuxError as error:
                errors.append(error)
            finally:
                with anyio.CancelScope(shield=True):
                    await service.close()
        step = "the token's rights" if self.has_token else "whether it needs `token`"
        unknown = NotFound(f"{' or '.join(self._urls[:2])} knows no '{group}'. Check the name, api_url and {step}.")
        raise errors[0] if errors else unknown


def _api_urls(settings: CheckoutSettings) -> list[str]:
    host = git_host(settings)
    if settings.api_url or not host:
        return [settings.api_url.strip().rstrip("/")] if settings.api_url else []
    if is_github_cloud(host):
        return [f"https://api.{host}"]
    # GitLab may be served below a path.
    web = re.match(r"(?i)(https?://[^/]+)(/[^{]*(?=/))?", without_credentials(settings.url_template))
    bases = dict.fromkeys((web[0], web[1]) if web else (f"https://{host}",))
    return [
        f"{base}/api/{version}" for base in bases for version in (("v4", "v3") if "gitlab" in host else ("v3", "v4"))
    ]


async def _github(service: HttpService, owner: str, signed_in: bool) -> list[str]:
    owner = quote(owner, safe="")
    with suppress(NotFound):
        return await _all_pages(service, f"/orgs/{owner}/repos", "full_name", _GITHUB_ORDER)
    names = await _all_pages(service, f"/users/{owner}/repos", "full_name", _GITHUB_ORDER)
    if signed_in:  # That list never holds a person's private repositories.
        names += await _all_pages(service, "/user/repos", "full_name", (*_GITHUB_ORDER, ("visibility", "private")))
    return [name for name in names if name.lower().startswith(f"{owner.lower()}/")]


async def _gitlab(service: HttpService, group: str) -> list[str]:
    group, key = quote(group, safe=""), "path_with_namespace"
    with suppress(NotFound):
        return await _all_pages(service, f"/groups/{group}/projects", key, (*_GITLAB_ORDER, *_WHOLE_GROUP))
    return await _all_pages(service, f"/users/{group}/projects", key, _GITLAB_ORDER)


async def _all_pages(service: HttpService, path: str, key: str, options: Sequence[tuple[str, str]]) -> list[str]:
    """Pages are asked for by number: the `Link` header's address could lead the token elsewhere."""
    names: list[str] = []
    for page in range(1, _MAX_PAGES + 1):
        try:
            with anyio.fail_after(_PAGE_SECONDS):
                reply = await service.request("GET", path, params=(*options, ("per_page", "100"), ("page", str(page))))
        except TimeoutError:
            raise GrepmuxError(f"{service.url} did not answer in {_PAGE_SECONDS} s.") from None
        items = reply.json()
        if not isinstance(items, list) or not all(isinstance(item, dict) and key in item for item in items):
            raise GrepmuxError(f"{service.url} did not answer with a list of repositories. Check api_url.")
        names += [str(item[key]) for item in items]
        if not items or not (reply.headers.get("x-next-page") or 'rel="next"' in reply.headers.get("link", "")):
            return names
    raise GrepmuxError(f"{service.url} lists over {len(names):,} repositories there. Sync smaller groups.")
