"""Writing a plan to disk, and the record of it that lets `init --remove` put things back.

The record and the backups live in the user's state folder, readable by the user alone. A backup beside a project's
file could be committed, with any secret that it holds.
"""

import contextlib
import hashlib
import json
import os
import stat
import tempfile
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from grepmux.api import GrepmuxError
from grepmux.kit.files import write_atomically
from grepmux.setup.plan import Change, LeftAlone, Plan, decoded, short
from grepmux.setup.servers import ServerList

_VERSION = 1


@dataclass
class Touched:
    """A file that `init` has written."""

    original: str | None
    """The backup of what was there before the first write; None for a file that `init` made."""
    digest: str | None = None
    """Of the last write, as long as nobody else has edited the file since the first."""
    folders: list[str] = field(default_factory=list)
    """The folders around it that `init` made, innermost first."""
    projects: list[str] = field(default_factory=list)
    """Where `init` ran to give it its grepmux entry."""
    retired: list[dict[str, Any]] = field(default_factory=list)
    """Each has `table`, `name` and `entry`, and `by`: the file whose grepmux entry took its place."""


class Record:
    def __init__(self) -> None:
        self.folder = user_state_path("grepmux", appauthor=False)
        self.backups = self.folder / "backups"
        self._path = self.folder / "init.json"
        self._adding: dict[Path, Touched] = {}
        self.files = self._load()

    def made(self, path: Path) -> bool:
        """Whether the file did not exist before `init`."""
        touched = self.files.get(path.resolve())
        return touched is not None and touched.original is None

    def has_entry(self, path: Path) -> bool:
        """Whether this user's `init` gave the file its grepmux entry."""
        return bool(self.files.get(path.resolve(), Touched(None)).projects)

    def has_replaced(self, path: Path) -> bool:
        """Whether a server was retired for the grepmux entry in this file."""
        return any(old["by"] == str(path.resolve()) for touched in self.files.values() for old in touched.retired)

    def entered(self, path: Path, project: Path) -> None:
        """Remember that the file gets a grepmux entry for this project."""
        self._adding.setdefault(path.resolve(), Touched(None)).projects.append(str(project))

    def left(self, path: Path, project: Path | None) -> bool:
        """Forget one project's use of the file's entry, or with None every one's. True if others still use it."""
        touched = self.files.get(path.resolve(), Touched(None))
        touched.projects = [other for other in touched.projects if project and other != str(project)]
        return bool(touched.projects)

    def retire(self, plan: Plan, servers: ServerList, name: str, by: Path) -> None:
        """Plan to remove a server's entry, and remember it."""
        entry = servers.entries(plan)[name]
        servers.delete(plan, name)
        retired = {"table": list(servers.table), "name": name, "entry": entry, "by": str(by.resolve())}
        self._adding.setdefault(servers.path.resolve(), Touched(None)).retired.append(retired)

    def reinstate(self, plan: Plan, by: Path) -> None:
        """Plan to put back the entries that were retired for the grepmux entry in `by`."""
        for path, touched in self.files.items():
            for retired in [retired for retired in touched.retired if retired["by"] == str(by.resolve())]:
                with plan.step():
                    servers = ServerList(path, tuple(retired["table"]))
                    if plan.text(path) is not None and retired["name"] not in servers.entries(plan):
                        servers.put(plan, retired["name"], retired["entry"])
                    touched.retired.remove(retired)
                    self.restore(plan, path)

    def restore(self, plan: Plan, path: Path) -> bool:
        """Plan to give a file the bytes that it had before `init`, unless that would undo anyone else's edit."""
        touched = self.files.get(path.resolve())
        if touched is None or touched.projects or touched.retired or touched.digest != _digest(plan.stored(path)):
            return False
        try:
            plan.write(path, touched.original and decoded((self.backups / touched.original).read_bytes()))
        except (OSError, UnicodeError):
            return False
        return True

    def apply(self, plan: Plan, *, removing: bool) -> list[Change]:
        """Make the plan's changes, and return those that were made. The rest become its problems."""
        done = []
        for change in plan.changes:
            with plan.step():
                try:
                    self._apply(change, removing)
                except OSError as error:
                    raise LeftAlone(change.path, f"{error.filename} cannot be written ({error.strerror})") from None
                done.append(change)
            if change not in done and not removing:
                # A client must not lose its old servers while the settings that they need are missing.
                break
        return done

    def _apply(self, change: Change, removing: bool) -> None:
        path, data = change.path, change.encoded()
        if (path.read_bytes() if path.exists() else None) != change.stored:
            raise LeftAlone(path, "another program changed it after the diff was made")
        if path.exists() and not os.access(path, os.W_OK):
            raise LeftAlone(path, "it is read-only")
        self.backups.mkdir(parents=True, exist_ok=True, mode=0o700)
        backup = None if change.stored is None else self._back_up(path, change.stored)
        touched = (self.files.get(path) if backup else None) or Touched(backup, _digest(change.stored))
        made = {folder for other in self.files.values() for folder in other.folders}
        touched.folders = [str(folder) for folder in path.parents if str(folder) in made or not folder.exists()]
        if data is None:
            path.unlink()
            for folder in touched.folders:
                with contextlib.suppress(OSError):
                    os.rmdir(folder)
        else:
            _write(path, data)
        touched.digest = _digest(data) if touched.digest == _digest(change.stored) else None
        added = self._adding.get(path, Touched(None))
        touched.projects = list(dict.fromkeys(touched.projects + added.projects))
        touched.retired += added.retired
        self.files[path] = touched
        if removing and not touched.retired and not touched.projects:
            del self.files[path]
        stored = {"version": _VERSION, "files": {str(path): asdict(touched) for path, touched in self.files.items()}}
        _write(self._path, json.dumps(stored, indent=1, default=str).encode(), 0o600)

    def _back_up(self, path: Path, data: bytes) -> str:
        stamp = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-"
        handle, name = tempfile.mkstemp(f"-{path.name}", stamp, self.backups)
        with os.fdopen(handle, "wb") as file:
            file.write(data)
        return Path(name).name

    def _load(self) -> dict[Path, Touched]:
        try:
            stored = json.loads(self._path.read_bytes())
            if stored["version"] > _VERSION:
                raise GrepmuxError(f"{short(self._path)} was written by a newer grepmux. Run that one's init.")
            return {Path(path): Touched(**touched) for path, touched in stored["files"].items()}
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            message = f"{short(self._path)}, the record of earlier runs, cannot be read. Move it away and run again."
            raise GrepmuxError(message) from None


def _digest(data: bytes | None) -> str:
    return "absent" if data is None else hashlib.sha256(data).hexdigest()


def _write(path: Path, data: bytes, mode: int = 0o666) -> None:
    """A file that exists keeps its permissions."""
    path.parent.mkdir(parents=True, exist_ok=True)
    kept = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
    write_atomically(path, data, mode=mode if kept is None else kept, durable=True)
    if kept is not None:
        path.chmod(kept)  # The umask may have narrowed them.
