"""Where a native tool searches, and how it prints the paths that it finds there."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from anyio import from_thread

from grepmux.api import Services, printable


@dataclass(frozen=True, slots=True)
class Place:
    given: str
    folder: Path
    """Where rg runs."""
    file: str | None
    """The one file to search, if `given` names one."""
    allowed: Sequence[Path]

    @classmethod
    def of(cls, given: str, services: Services) -> "Place":
        repo, path = services.locate(given or ".")
        real, allowed = repo.root / path, [repo.root, *(root.root for root in services.roots)]
        return cls(given, real, None, allowed) if real.is_dir() else cls(given, real.parent, real.name, allowed)

    @property
    def operand(self) -> str:
        return f"./{self.file or ''}"

    def full(self, found: str) -> str:
        """A path from rg, continued from the one that the caller gave."""
        return self.given if self.file else f"{self.given.rstrip('/') or '.'}/{found.removeprefix('./')}"

    def shown(self, found: str) -> str:
        """`full` on one line, in quotes if a colon in it would read as the end of the path."""
        full = printable(self.full(found))
        return json.dumps(full, ensure_ascii=False) if ":" in found else full

    def links_to_refuse(self) -> list[str]:
        """The links that `--follow` must not follow, as rg would spell them. Runs in a worker thread."""
        refused: list[str] = []
        pending: list[tuple[str, tuple[str, ...]]] = [] if self.file else [("", (os.path.realpath(self.folder),))]
        while pending:
            from_thread.check_cancelled()
            prefix, above = pending.pop()
            try:
                with os.scandir(above[-1]) as listing:
                    entries = [entry for entry in listing if entry.name != ".git"]
            except OSError:
                continue
            for entry in entries:
                real = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
                if entry.is_symlink() and not self._is_allowed(Path(real)):
                    refused.append(prefix + entry.name)
                elif os.path.isdir(real) and real not in above:
                    pending.append((f"{prefix}{entry.name}/", (*above, real)))
        return sorted(refused)

    def _is_allowed(self, real: Path) -> bool:
        return any(real.is_relative_to(top) and ".git" not in real.relative_to(top).parts for top in self.allowed)


def exclusion(path: str) -> str:
    """The flag that keeps rg out of exactly this path. A byte that a glob cannot hold becomes a wildcard."""
    escaped = re.sub(r"[][{}*?\\ ]", r"\\\g<0>", path)
    return "--glob=!/" + re.sub("[\0-\x1f\ud800-\udfff]+", "*", escaped)
