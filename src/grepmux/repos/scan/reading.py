"""Running the search program so that it sees each file as `read` shows it."""

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence

from anyio import from_thread, to_thread

from grepmux.api import Query, Unavailable
from grepmux.repos.scan.contents import MAX_DECODED, Content, Contents
from grepmux.repos.scan.engine import Engine, Found
from grepmux.repos.scan.patterns import checks_word_edges, depends_on_encoding

_NOT_SEARCHED = frozenset((Content.NO_FILE, Content.BINARY))


class Reading:
    """One query on one program. A file that the program would misread is searched in a UTF-8 copy."""

    def __init__(self, engine: Engine, contents: Contents, query: Query) -> None:
        self.engine, self.query, self._contents = engine, query, contents
        # git takes no byte that is not UTF-8 for the edge of a word.
        self.needs_decoding = depends_on_encoding(query) or not engine.walks
        self.reads_whole = self.needs_decoding or checks_word_edges(query)
        self._misread = engine.misreads | {Content.LEGACY}

    async def unusual(self, files: Sequence[str]) -> dict[str, Content]:
        """The files that the program must not be given: it would misread them, or they are not searched."""
        found = await self._contents.unusual(files, whole=self.reads_whole)
        return {
            file: content for file, content in found.items() if content in _NOT_SEARCHED or content in self._misread
        }

    async def in_copies(self, unusual: Mapping[str, Content], search: Callable[[list[str]], Awaitable[Found]]) -> Found:
        files = [file for file, content in unusual.items() if content in self._misread]
        if not files:
            return Found()
        import tempfile

        try:
            scratch = tempfile.TemporaryDirectory(prefix="grepmux-", ignore_cleanup_errors=True)
        except OSError as error:
            raise Unavailable(f"cannot decode files that are not UTF-8: {error}. Set TMPDIR.") from None
        with scratch as folder:
            originals = {f"{folder.replace(os.sep, '/')}/{number}": file for number, file in enumerate(files)}
            failed = await to_thread.run_sync(self._copy, originals)
            found = await search([copy for copy in originals if copy not in failed])
        return Found(
            {originals[copy]: count for copy, count in found.counts.items()},
            {originals[copy]: spans for copy, spans in found.spans.items()},
            {originals.get(copy, ""): cause for copy, cause in (found.troubles | failed).items()},
        )

    def _copy(self, originals: Mapping[str, str]) -> dict[str, str]:
        failed = {}
        for copy, file in originals.items():
            from_thread.check_cancelled()
            try:
                if os.path.getsize(file) > 4 * MAX_DECODED:
                    failed[copy] = "too large to be decoded"
                else:
                    self._contents.copy_as_utf8(file, copy)
            except OSError as error:
                failed[copy] = error.strerror or str(error)
        return failed
