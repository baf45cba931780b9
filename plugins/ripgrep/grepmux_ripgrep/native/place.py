"""Where a native tool searches, and how it prints the paths that it finds there."""

import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from anyio import from_thread

from grepmux.api import BadInput, Repo, Services, printable


@dataclass(frozen=True, slots=True)
class Place:
    given: str
    folder: Path
    """Where rg runs."""
    file: str | None
    """The one file to search, if `given` names one."""
    repos: Sequence[Repo]
    """The one that holds `given`, then the other roots: where a link may lead."""

    @classmethod
    def of(cls, given: str, services: Services) -> "Place":
        holders = [root for root in services.roots if os.path.lexists(os.path.join(root.root, given))]
        if len(holders) > 1 and not os.path.isabs(given) and all(root.name != given for root in services.roots):
            choices = ", ".join((root.root / given).as_posix() for root in holders[:5])
            raise BadInput(
                f"The path '{given}' is in {len(holders)} roots. Say which: {choices}. Or use search, which covers all."
            )
        repo, path = services.locate(given or ".")
        real, repos = repo.root / path, list(dict.fromkeys([repo, *services.roots]))
        return cls(given, real, None, repos) if real.is_dir() else cls(given, real.parent, real.name, repos)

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

    def outside(self, visited: Sequence[str], served: Collection[str]) -> tuple[list[str], bool]:
        """Those of rg's paths whose real files are not `served`, or their folders where those hold none that is.

        It also says whether any is served. Runs in a worker thread.
        """
        is_served = {path: os.path.realpath(self.folder / path) in served for path in visited}
        mixed = {place for path in visited if is_served[path] for place in _places(path)}
        ignored = (path for path in visited if not is_served[path])
        return sorted({next(place for place in _places(path) if place not in mixed) for path in ignored}), bool(mixed)

    def _is_allowed(self, real: Path) -> bool:
        tops = (repo.root for repo in self.repos)
        return any(real.is_relative_to(top) and ".git" not in real.relative_to(top).parts for top in tops)


def _places(path: str) -> Iterator[str]:
    """The folders that lead to a path, and then the path."""
    return accumulate(path.split("/"), "{}/{}".format)


def exclusion(path: str) -> str:
    """The flag that keeps rg out of exactly this path. A byte that a glob cannot hold becomes a wildcard."""
    escaped = re.sub(r"[][{}*?\\ ]", r"\\\g<0>", path)
    return "--glob=!/" + re.sub(r"[\0-\x1f\ud800-\udfff]+|[^\S ]+$", "*", escaped)
