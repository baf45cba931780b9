"""From a model's last words to the locations in them that hold."""

from dataclasses import dataclass

from grepmux.api import Citation, Repo, Services, find_citations, language_of, printable


@dataclass(frozen=True, slots=True)
class Location:
    path: str
    line: int
    symbol: str | None = None
    """The dotted name of the definition that starts there."""

    def as_grove(self) -> str:
        """`lang:path#symbol@line`, which is also the id of a symbol for `symbols_source`, or `path:line`."""
        language, path = language_of(self.path), printable(self.path)
        if self.symbol and language:
            return f"{language}:{path}#{self.symbol.rpartition('.')[2]}@{self.line}"
        return f"{path}:{self.line}"

    def as_citation(self) -> str:
        return f"{printable(self.path)}:{self.line}" + (f" (`{self.symbol}`)" if self.symbol else "")


async def checked_locations(services: Services, repo: Repo, text: str) -> tuple[list[Location], int]:
    """The locations, in the model's order, and how many were dropped."""
    found = [_location(citation) for citation in await find_citations(services, repo, text)]
    by_place: dict[tuple[str, int], Location] = {}
    for location in filter(None, found):
        by_place.setdefault((location.path, location.line), location)
    return list(by_place.values()), found.count(None)


def _location(citation: Citation) -> Location | None:
    # Small models miscount lines, so a symbol that the file defines stands, at its true line.
    if citation.definition is not None:
        return Location(citation.path, citation.definition.line, citation.definition.qualified)
    return None if citation.problem else Location(citation.path, citation.lines[0] if citation.lines else 1)
