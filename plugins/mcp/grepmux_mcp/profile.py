"""What is known of an upstream. It is kept on disk, so that listing its tools does not start it."""

import json
import logging
import os
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

_VERSION = 1
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class UpstreamTool:
    """A tool as the upstream describes it."""

    name: str
    description: str
    schema: dict[str, Any]
    annotations: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Profile:
    name: str
    version: str
    tools: tuple[UpstreamTool, ...]

    @property
    def is_gateway(self) -> bool:
        return self.name == "grepmux"


def recall(file: Path) -> Profile | None:
    """The stored profile; None if there is none that this release can use."""
    try:
        stored = json.loads(file.read_bytes())
        profile = Profile(stored["name"], stored["version"], tuple(UpstreamTool(**tool) for tool in stored["tools"]))
        usable = stored["format"] == _VERSION and all(map(_is_sound, profile.tools))
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return profile if usable else None


def remember(file: Path, profile: Profile) -> None:
    """Store a profile in one step, as other gateways may be reading it."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:
            draft = Path(folder, file.name)
            draft.write_text(json.dumps({"format": _VERSION, **asdict(profile)}), encoding="ascii")
            os.replace(draft, file)
    except OSError as error:
        _log.warning("Cannot keep the tools of %s for the next start: %s", profile.name, error)


def _is_sound(tool: UpstreamTool) -> bool:
    return tuple(map(type, (tool.name, tool.description, tool.schema, tool.annotations))) == (str, str, dict, dict)
