"""What a worker process does to parse files into the store, so that a build uses every core."""

from collections.abc import Sequence
from pathlib import Path

from grepmux.api import Language
from grepmux.index.parses import Parses
from grepmux.index.parsing.parser import Parser
from grepmux.index.symbols.entries import FileEntry

_WRITE_PATIENCE = 10.0


class ParseWorker:
    def __init__(self, languages: Sequence[Language], store: Path) -> None:
        self._parses = Parses(Parser(languages), store)

    def examine(self, root: str, paths: Sequence[str]) -> tuple[dict[str, FileEntry | None], int, list[str]]:
        """These files' entries, how many of them had to be parsed, and the problems to show in `status`."""
        parses = self._parses
        folder, made = parses.folder(root), parses.made
        entries = {path: parses.examine(folder, path) for path in paths}
        parses.store.save(_WRITE_PATIENCE)
        return entries, parses.made - made, list(filter(None, [parses.store.database.problem, *parses.parser.problems]))
