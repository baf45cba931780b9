"""Checks the places that a model cites: the file is in the repository, the lines exist, the named symbol is there.

A citation is `path:12`, `path:12-20`, `path#L12`, `path, line 12`, `path#Symbol` or `lang:path#symbol@12`. A name in
backticks right beside one, as in "`send` (a.py:12)", is checked too. A path counts only if the scanner lists it, so
nothing outside the repository is ever opened. Whether the code there supports the model's claim is not checked.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from grepmux.api.errors import BadInput
from grepmux.api.files import language_named, language_of
from grepmux.api.index import Source
from grepmux.api.query import Mode, Query
from grepmux.api.repos import Repo
from grepmux.api.services import Services
from grepmux.api.syntax import Definition
from grepmux.api.text import printable, split_lines

_NAME = r"[\w$]+(?:(?:\.|::|#|/)[\w$]+)*"
_PLACE = (
    r"(?<=[^\s#:])(?:(?::L?|#L|`?,? \(?lines? )(?P<first>\d{1,99})(?: ?[-–] ?L?(?P<last>\d{1,99})|:\d+)?(?!\w)"
    rf"|#(?!\d)(?P<symbol>{_NAME})(?:@(?P<at>\d{{1,12}})(?!\w)|(?![\w$-])))"
)
_PATH_CHARACTERS = r"[\w./\\@:+~$%-]*"
_NAMED_BEFORE = rf"`({_NAME})(?:\(\))?`\** (?:\(|(?:is )?(?:defined |declared )?(?:in|at) )[`*]*$"
_NAMED_AFTER = rf"[`*]* \(`({_NAME})(?:\(\))?`\)"
_LONGEST_PATH = 1024


@dataclass(frozen=True, slots=True)
class Citation:
    """A place that a text cites."""

    path: str
    """From the repository's top, if the file is there; else as it was written."""
    lines: tuple[int, int] | None
    symbol: str | None
    written_path: tuple[int, int]
    """Where the path stands in the text."""
    end: int
    """Where the citation ends in the text."""
    problem: str = ""
    """Why it fails; empty if it holds."""
    definition: Definition | None = None
    """Of `symbol` in that file; of several, the nearest to the cited lines."""
    found: bool = True
    """Whether the file is there."""


class RepoFiles:
    """A repository's files, found by the paths that a model writes for them."""

    def __init__(self, repo: Repo, paths: Collection[str]) -> None:
        self.repo = repo
        self._paths = frozenset(paths)
        self._prefixes = (f"{repo.name}:", repo.root.as_posix().rstrip("/") + "/", "./")
        # These cannot be told from the words around them, so they are recognised by their whole name.
        plain = re.compile(_PATH_CHARACTERS)
        self.odd = sorted((path for path in paths if not plain.fullmatch(path)), key=len, reverse=True)

    def find(self, written: str) -> str | None:
        """The file that `written` stands for. Models drop leading folders, so an ending that fits one file will do."""
        if written in self._paths:
            return written
        path = written.replace("\\", "/").removeprefix("file://")
        language, colon, rest = path.partition(":")
        if colon and language != self.repo.name and _is_language(language):
            path = rest
        for prefix in self._prefixes:
            path = path.removeprefix(prefix)
        if path in self._paths:
            return path
        fitting = self.ending_in(path)
        return fitting[0] if len(fitting) == 1 else None

    def ending_in(self, path: str) -> list[str]:
        ending = "/" + path
        return [known for known in self._paths if known.endswith(ending)]


async def find_citations(services: Services, repo: Repo, text: str) -> list[Citation]:
    """Every citation in `text`, in order, each checked against the files as they are now."""
    scanner = services.scanner()
    citations = list(_cited(text, RepoFiles(repo, await scanner.files(repo))))
    paths = sorted({citation.path for citation in citations if citation.found})
    sources = await services.index(repo).sources(paths) if paths else {}
    # The index leaves out a very large file, yet search finds its lines and a model may cite them.
    unparsed = [path for path in paths if path not in sources]
    lengths = (await scanner.count(repo, Query("^", Mode.REGEX), only=unparsed)).lines if unparsed else {}
    lines = {path: split_lines(source.text) for path, source in sources.items()}
    checked = []
    for citation in citations:
        if citation.path in sources:
            citation = _check(citation, sources[citation.path], lines[citation.path])
        elif citation.found:
            unread = "the file is too large to look for the symbol" if citation.symbol else ""
            citation = replace(citation, problem=_missing_lines(citation, lengths.get(citation.path, 0)) or unread)
        checked.append(citation)
    return checked


def mark_citations(text: str, citations: Sequence[Citation], prefix: str = "") -> str:
    """`text` with each cited file as `prefix` and its whole path, and the reason after each citation that fails."""
    pieces, position = [], 0
    for citation in citations:
        start, end = citation.written_path
        pieces += [text[position:start], prefix + printable(citation.path) if citation.found else text[start:end]]
        position = max(end, citation.end + text.startswith("`", citation.end))
        pieces += [text[end:position], f" [unverified: {citation.problem}]" if citation.problem else ""]
    return "".join(pieces) + text[position:]


def describe_citations(citations: Sequence[Citation]) -> str:
    """The verdict on an answer's citations, in a few words."""
    failed = sum(bool(citation.problem) for citation in citations)
    if not citations:
        return "no citations to check"
    counted = f"{len(citations)} citation{'s' * (len(citations) > 1)}"
    return f"{failed} of {counted} FAILED the check (marked unverified)" if failed else f"{counted} checked"


def location_prefix(services: Services, repo: Repo) -> str:
    """What goes before a path of `repo` so that `read` opens it: nothing for the only root."""
    return "" if [root.name for root in services.roots] == [repo.name] else f"{repo.name}:"


def _cited(text: str, files: RepoFiles) -> Iterator[Citation]:
    position = 0
    while place := re.compile(_PLACE).search(text, position):
        before = text[max(position, place.start() - _LONGEST_PATH) : place.start()]
        odd = next((path for path in files.odd if before.endswith(path)), "")
        # Matched backwards, as a search anchored at the end takes quadratic time.
        lead = re.match(_PATH_CHARACTERS, before[: len(before) - len(odd)][::-1])
        written = (lead[0][::-1] if lead else "") + odd
        path = files.find(written)
        start, position = place.start() - len(written), place.end()
        if path is None and not _looks_like_path(written):
            continue
        first = place["first"] or place["at"]
        beside = re.search(_NAMED_BEFORE, before[: len(before) - len(written)][-200:])
        beside = beside or re.compile(_NAMED_AFTER).match(text, position)
        yield Citation(
            path or written,
            (int(first), int(place["last"] or first)) if first else None,
            place["symbol"] or (beside[1] if beside and not files.find(beside[1]) else None),
            (start, place.start()),
            position,
            "" if path else _why_not_found(written, files),
            found=path is not None,
        )


def _looks_like_path(written: str) -> bool:
    """Tells a file that is not there from `localhost:8080`, `12:30`, `library/python:3` and web addresses."""
    if "://" in written:
        return written.startswith("file://")
    path = written.replace("\\", "/")
    name = path.rpartition(":")[2]
    return bool(language_of(name) or _leaves(path) or re.search(r"/[^/]*\.[A-Za-z]\w*$", name))


def _leaves(path: str) -> bool:
    return re.search(r"^(?:\w+:)?(?:/|~/)|(?:^|[/:])\.\./", path) is not None


def _why_not_found(written: str, files: RepoFiles) -> str:
    path = written.replace("\\", "/").removeprefix(files.repo.root.as_posix() + "/")
    if _leaves(path):
        return "outside the repository"
    return "several files have this name" if files.ending_in(path) else "no such file in the repository"


def _is_language(word: str) -> bool:
    try:
        language_named(word)
    except BadInput:
        return False
    return True


def _missing_lines(citation: Citation, length: int) -> str:
    if citation.lines is None or 1 <= citation.lines[0] <= citation.lines[1] <= length:
        return ""
    if citation.lines[0] > citation.lines[1]:
        return "the range runs backwards"
    return f"the file has {length} line{'s' * (length != 1)}"


def _check(citation: Citation, source: Source, lines: Sequence[str]) -> Citation:
    problem = _missing_lines(citation, len(lines))
    if citation.symbol is None:
        return replace(citation, problem=problem)
    parts = re.split(r"\.|::|#|/", citation.symbol)
    first, last = citation.lines or (1, len(lines))
    namesakes = [found for found in source.parsed.definitions if found.name == parts[-1]]
    definition = min(
        (found for found in namesakes if _belongs(found, parts, citation.path)),
        key=lambda found: max(0, found.first_line - last, first - found.last_line),
        default=None,
    )
    if definition is not None and definition.first_line <= last and first <= definition.last_line:
        return replace(citation, problem=problem, definition=definition)
    # A use of the name will do, but not the definition of a namesake in another class.
    taken = {found.line for found in namesakes}
    by_text = citation.lines is not None or source.parsed.language is None
    word = re.compile(rf"(?<![\w$]){re.escape(parts[-1])}(?![\w$])", 0 if source.parsed.language else re.IGNORECASE)
    cited = enumerate(lines[first - 1 : last], first)
    if not problem and by_text and any(word.search(line) for number, line in cited if number not in taken):
        return citation
    if definition is not None:
        problem = problem or f"{citation.symbol} is at line {definition.line}"
    return replace(citation, problem=problem or f"{citation.symbol} is not there", definition=definition)


def _belongs(definition: Definition, parts: Sequence[str], path: str) -> bool:
    """Whether the names before the last are those of the definition's parents, or of its module."""
    return set(parts[:-1]) <= {*definition.qualified.split("."), *re.split(r"[/.]", path), "self", "this", "crate"}
