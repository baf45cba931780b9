"""The edits that a run would make, held in memory so that they can be shown first."""

import codecs
import difflib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from grepmux.api import GrepmuxError, clip

_SECRET_NAME = r"[\w-]*(?:token|key|secret|passw|passphrase|auth|credential|cookie|_pat\b|_pwd\b)[\w-]*"
_SECRET_VALUE = re.compile(
    # name = "value" or "--name", "value"; then name=value and name: value; then a URL's user; then a bearer token.
    rf"""(?<![\w{{$:-])(?:{_SECRET_NAME}["']?\s*[:=]\s*|--{_SECRET_NAME}["'],\s*)"""
    r"""(?:"(?P<double>(?:[^"\\\n]|\\.)*)"|'(?P<single>[^'\n]*)'|(?P<bare>[^\s"'{\[][^"'\n]*))"""
    r"""|://(?P<user>[^/\s"'@]+)@|Bearer (?P<bearer>[^\s"']+)""",
    re.IGNORECASE,
)
_REFERENCE = re.compile(r"\$\{(?:env:|input:)?[\w.-]+(?::-)?\}|\{(?:env|file):[^}]+\}|\$[A-Z_]+")


class LeftAlone(GrepmuxError):
    """A file that cannot be edited safely."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"Left {short(path)} alone: {reason}. Fix that and run init again.")


@dataclass
class Change:
    """One file. The texts have `\\n` line ends and no BOM; None is a file that does not exist."""

    path: Path
    stored: bytes | None
    old: str | None
    new: str | None

    def encoded(self) -> bytes | None:
        """The new text with the file's own BOM and line ends."""
        if self.new is None:
            return None
        stored = self.stored or b""
        text = self.new.replace("\n", "\r\n") if _is_crlf(stored) else self.new
        return text.encode("utf-8-sig" if stored.startswith(codecs.BOM_UTF8) else "utf-8")

    def diff(self) -> str:
        """A unified diff. Secrets are masked, since the lines around an edit belong to other servers."""
        was, now = (short(self.path) if text is not None else "/dev/null" for text in (self.old, self.new))
        old, new = (_masked(text or "", self.path).splitlines() for text in (self.old, self.new))
        return "\n".join(clip(line, width=300) for line in difflib.unified_diff(old, new, was, now, n=2, lineterm=""))


class Plan:
    def __init__(self, project: Path) -> None:
        self.notes: list[str] = []
        self.problems: list[str] = []
        self._project = project
        self._files: dict[Path, Change] = {}

    @property
    def changes(self) -> list[Change]:
        return [change for change in self._files.values() if change.new != change.old]

    def edits(self, path: Path) -> bool:
        return any(change.path == path.resolve() for change in self.changes)

    def text(self, path: Path) -> str | None:
        """A file's text after the edits so far."""
        return self._file(path).new

    def stored(self, path: Path) -> bytes | None:
        """A file as it is on disk."""
        return self._file(path).stored

    def write(self, path: Path, text: str | None) -> None:
        """Plan to write a file, or with None to delete it."""
        self._file(path).new = text

    def forget(self, path: Path) -> None:
        """Drop the edits to a file."""
        self.write(path, self._file(path).old)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    @contextmanager
    def step(self) -> Iterator[None]:
        """A part of the plan that may fail without stopping the others."""
        try:
            yield
        except LeftAlone as error:
            if str(error) not in self.problems:
                self.problems.append(str(error))

    def _file(self, path: Path) -> Change:
        # By real path: CLAUDE.md is often a link to AGENTS.md, and settings are often links into a dotfiles folder.
        try:
            real = path.resolve()
            if real not in self._files:
                if self._leads_out(path, real):
                    raise LeftAlone(path, f"it is a link to {real}, outside the project")
                stored = real.read_bytes() if real.exists() else None
                text = None if stored is None else decoded(stored)
                self._files[real] = Change(real, stored, text, text)
        except (OSError, RuntimeError) as error:
            raise LeftAlone(path, f"it cannot be read ({getattr(error, 'strerror', error)})") from None
        except UnicodeError:
            raise LeftAlone(path, "it is not UTF-8") from None
        return self._files[real]

    def _leads_out(self, path: Path, real: Path) -> bool:
        """A cloned project's links must not steer an edit to the user's other files."""
        is_project = not Path.home().resolve().is_relative_to(self._project)
        return is_project and path.is_relative_to(self._project) and not real.is_relative_to(self._project)


def decoded(data: bytes) -> str:
    """A file's bytes in the form that a plan holds. Mixed line ends stay as they are."""
    text = data.decode("utf-8-sig")
    return text.replace("\r\n", "\n") if _is_crlf(data) else text


def is_secret_name(name: str) -> bool:
    return re.fullmatch(_SECRET_NAME, name, re.IGNORECASE) is not None


def short(path: Path) -> str:
    """A path from the working directory, else from home, else in full."""
    for base, prefix in ((Path.cwd(), ""), (Path.home().resolve(), "~/")):
        if path.is_relative_to(base) and path != base and (prefix or not Path.home().resolve().is_relative_to(base)):
            return prefix + path.relative_to(base).as_posix()
    return str(path)


def _is_crlf(data: bytes) -> bool:
    return 0 < data.count(b"\r\n") == data.count(b"\n")


def _masked(text: str, path: Path) -> str:
    def mask(found: re.Match[str]) -> str:
        group = found.lastgroup or ""
        if not found[group] or _REFERENCE.fullmatch(found[group].removeprefix("Bearer ")):
            return found[0]
        return found.string[found.start() : found.start(group)] + "***" + found.string[found.end(group) : found.end()]

    return text if path.suffix == ".md" else _SECRET_VALUE.sub(mask, text)
