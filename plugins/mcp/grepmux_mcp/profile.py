"""What is known of an upstream. It is kept on disk, so that listing its tools does not start it."""

import json
import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from grepmux.kit.files import write_atomically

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

    def lacking(self, tool: str, arguments: Mapping[str, object]) -> str:
        """The first argument or value that a tool's schema does not have, as in an older release; else empty."""
        schema = next((own.schema for own in self.tools if own.name == tool), None)
        for name, value in arguments.items() if schema else ():
            parameter = (schema or {}).get("properties", {}).get(name)
            if parameter is None or value not in parameter.get("enum", [value]):
                return name if parameter is None else f"{name}={value}"
        return ""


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
        write_atomically(file, json.dumps({"format": _VERSION, **asdict(profile)}).encode())
    except OSError as error:
        _log.warning("Cannot keep the tools of %s for the next start: %s", profile.name, error)


def _is_sound(tool: UpstreamTool) -> bool:
    return tuple(map(type, (tool.name, tool.description, tool.schema, tool.annotations))) == (str, str, dict, dict)
