"""The clones that opencode-mcp left behind. They are read, to spare a first fetch, and never changed."""

import json
from dataclasses import dataclass
from pathlib import Path

from grepmux_checkout.manifest import parse_time
from grepmux_checkout.settings import CheckoutSettings


@dataclass(frozen=True, slots=True)
class LegacyClone:
    git_dir: Path
    fetched_at: float


def legacy_clone(name: str, settings: CheckoutSettings) -> LegacyClone | None:
    """The clone that `.opencode_mcp_manifest.json` lists for a repository, if it is still there."""
    try:
        manifest = (settings.manifest_dir or Path.home()).expanduser() / ".opencode_mcp_manifest.json"
        entry = {key.lower(): value for key, value in json.loads(manifest.read_bytes()).items()}[name.lower()]
        repos = (settings.dir or Path("~/codelab/repositories")).expanduser()
        git_dir = repos / Path(entry["dir"]).expanduser() / ".git"
        return LegacyClone(git_dir.absolute(), parse_time(entry["fetched_at"])) if git_dir.is_dir() else None
    except (OSError, RuntimeError, ValueError, TypeError, KeyError, AttributeError):
        return None
