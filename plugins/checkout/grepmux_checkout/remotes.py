"""From what a caller typed to a URL and a folder name. No name that passes here can lead to another place."""

import hashlib
import os
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from grepmux.api import BadInput, clip, current_call, printable
from grepmux_checkout.settings import CheckoutSettings

FOLDER_NAME = r"[\w.-]{1,60}-[0-9a-f]{10}"
"""What `folder_name` makes."""

_REPOSITORY = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}(?:/(?!\.+(?:/|$))[A-Za-z0-9_.-]{1,100}){1,20}"


@dataclass(frozen=True, slots=True)
class Remote:
    name: str
    url: str
    """It may hold credentials: show `address` in its place."""

    @property
    def address(self) -> str:
        return without_credentials(self.url)

    @property
    def folder(self) -> str:
        """Differs by host, so that two backends can share a folder, and stays when a token is replaced."""
        return folder_name(self.name.replace("/", "--"), self.address)


def has_repository_form(name: str, settings: CheckoutSettings) -> bool:
    """A name with more parts is more likely a path, unless it lies in a synced group."""
    return (name.count("/") == 1 or is_synced(name, settings)) and not name.startswith(("/", "dep:"))


def is_synced(name: str, settings: CheckoutSettings) -> bool:
    fitting = [pattern for pattern in settings.sync if fnmatchcase(name.lower(), pattern.lower().removeprefix("!"))]
    return bool(fitting) and not any(pattern.startswith("!") for pattern in fitting)


def is_allowed(name: str, settings: CheckoutSettings) -> bool:
    return settings.allow is None or any(fnmatchcase(name.lower(), pattern.lower()) for pattern in settings.allow)


def remote_named(name: str, settings: CheckoutSettings) -> Remote:
    if not re.fullmatch(_REPOSITORY, name):
        raise BadInput(
            f"'{printable(clip(name))}' is no repository name. Give owner/name, in letters, digits, '.', '_' and '-'."
        )
    if not is_allowed(name, settings):
        listed = ", ".join(settings.allow or ()) or "it is empty"
        shown = f" ({listed})" if current_call().repos is None else ""
        raise BadInput(f"{name} is not on the allow-list{shown}. To fetch it, add it to the setting `allow`.")
    owner, _, short = name.rpartition("/")
    url = settings.url_template.replace("{repo}", name).replace("{owner}", owner).replace("{name}", short)
    return Remote(name, os.path.expanduser(url) if url.startswith("~") else url)


def name_at(url: str, settings: CheckoutSettings) -> str | None:
    """The name under which this backend would fetch the repository that has that clone address."""
    pattern = re.escape(_place(settings.url_template))
    for field, part in (("repo", ".+"), ("owner", ".+"), ("name", "[^/]+")):
        placeholder = re.escape(f"{{{field}}}")
        pattern = pattern.replace(placeholder, f"(?P<{field}>{part})", 1).replace(placeholder, f"(?P={field})")
    parts = found.groupdict() if (found := re.fullmatch(pattern, _place(url), re.IGNORECASE)) else {}
    name = parts.get("repo") or f"{parts.get('owner', '')}/{parts.get('name', '')}"
    usable = re.fullmatch(_REPOSITORY, name) and has_repository_form(name, settings) and is_allowed(name, settings)
    return name if usable else None


def _place(url: str) -> str:
    """`host/path`, which is the same over HTTP and SSH."""
    place = re.sub(r"^(?:[\w+]+://)?(?:[^/]*@)?([^/:]*)(?::\d+(?=/)|:)?/?", r"\1/", url.strip())
    return place.rstrip("/").removesuffix(".git").rstrip("/")


def without_credentials(text: str) -> str:
    """`text` without the user and password of any web address in it."""
    return re.sub(r"(?i)(?<=://)[^/\s]*:[^/\s]*@|(?:(?<=http://)|(?<=https://))[^/\s]*@", "", text)


def folder_name(label: str, identity: str) -> str:
    """A readable name that differs with `identity`, even where the file system ignores case."""
    readable = re.sub(r"[^A-Za-z0-9_.-]+", "_", label)[:60].lstrip(".") or "_"
    return f"{readable}-{hashlib.sha256(os.fsencode(identity)).hexdigest()[:10]}"
