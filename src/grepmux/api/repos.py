"""Repositories: the unit that a call is scoped by."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class Origin(StrEnum):
    """Where a repository's files come from. Ignore rules apply to roots alone: the others hold nothing untracked."""

    ROOT = "root"
    REVISION = "revision"
    CHECKOUT = "checkout"
    DEPENDENCY = "dependency"
    REMOTE = "remote"


@dataclass(frozen=True, slots=True)
class Repo:
    """A folder on this machine, or a project of a remote backend.

    A remote backend sees and returns its own project names. The router maps them to public names and onto roots.
    """

    name: str
    """For a local one, the name in replies: `shop`, `shop@v2`, `acme/lib@v2`, `dep:httpx`."""
    folder: Path | None = None
    origin: Origin = Origin.REMOTE
    ref: str | None = None
    """The branch, tag or commit that was asked for."""
    revision: str | None = None
    """The commit or package version that the files are of. A root's changes, so it is not kept here."""
    git_dir: Path | None = None
    """Where to run git for the history of `revision`, when `folder` is only a copy of its files."""
    note: str = ""
    """A warning for the reply's header, such as the age of a copy that could not be refreshed."""

    @property
    def root(self) -> Path:
        """The folder of a local repository."""
        if self.folder is None:
            raise ValueError(f"{self.name} is not on this machine")
        return self.folder


@dataclass(frozen=True, slots=True)
class Project:
    """An entry in a remote backend's catalog."""

    name: str
    default: bool = True
    """Whether a call with no `repo` covers it."""
    revision: str | None = None


@dataclass(frozen=True, slots=True)
class Listing:
    """Paths from a repository's top. A folder's ends in `/`."""

    paths: tuple[str, ...]
    missing: str = ""
    """Why the listing is incomplete; empty when it is whole."""
