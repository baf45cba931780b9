"""The vectors of one kind of passage in one repository.

A vector is stored under a hash of its model and text, so an edit costs only the passages that it changed. A listing
for each file names its vectors, so that a later start need not read the file.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from anyio import to_thread
from numpy.typing import NDArray

from grepmux.api import Unavailable
from grepmux_semantic.embedding.embedder import CHANGED_MODEL
from grepmux_semantic.embedding.matrix import FileVectors, Matrix, quantized
from grepmux_semantic.embedding.provider import Provider
from grepmux_semantic.lexical.corpus import IndexedFile
from grepmux_semantic.lexical.parsed_text import ParsedText
from grepmux_semantic.store import Store, key_of

FORMAT = 1
"""Raise it whenever the same text would give other passages."""

_LISTING = np.dtype([("position", "<i4"), ("key", "<i8")])


def vector_key(identity: str, text: str) -> int:
    return key_of("vector", identity, text)


class Tier:
    def __init__(
        self, name: str, passages_of: Callable[[str, ParsedText], Mapping[int, str]], provider: Provider, store: Store
    ) -> None:
        self.name = name
        self.matrix: Matrix | None = None
        """What questions use. It is replaced whole, so a ranking does not drift while vectors are being made."""
        self.wanted = 0
        self.tokens = 0
        self._passages_of, self._provider, self._store = passages_of, provider, store
        self._files: dict[str, FileVectors] = {}
        self._listings: dict[str, NDArray[np.void]] = {}
        self._unpublished = True
        self.identity = ""
        """Of the model that made all its vectors."""

    def use(self, identity: str) -> None:
        """Forget the vectors of any other model."""
        if identity != self.identity:
            self.identity, self.matrix, self._files, self._listings, self._unpublished = identity, None, {}, {}, True

    @property
    def done(self) -> int:
        return len(self._files)

    def keep_to(self, entries: Sequence[IndexedFile]) -> list[IndexedFile]:
        """Forget all other files, and give those of these that have no vectors yet."""
        wanted = dict(entries)
        self.wanted = len(wanted)
        for path in [path for path, held in self._files.items() if wanted.get(path) != held.key]:
            del self._files[path], self._listings[path]
            self._unpublished = True
        return [entry for entry in entries if entry.path not in self._files]

    def load(self, entries: Sequence[IndexedFile]) -> list[IndexedFile]:
        """Take what the store has, and give the files that it lacks. It blocks."""
        keys = {entry: self._listing_key(entry) for entry in entries}
        blobs = self._store.get(list(keys.values()))
        listings = {
            entry: np.frombuffer(blobs[key], _LISTING)
            for entry, key in keys.items()
            if key in blobs and not len(blobs[key]) % _LISTING.itemsize
        }
        vectors = self._store.get([key for listing in listings.values() for key in listing["key"].tolist()])
        taken = {entry for entry, listing in listings.items() if self._take(entry, listing, vectors)}
        return [entry for entry in entries if entry not in taken]

    async def make(self, parses: Mapping[IndexedFile, ParsedText]) -> None:
        """Each batch is stored as it comes, so a failure loses nothing. It gives up if the model has changed."""
        listings, texts = await to_thread.run_sync(self._plan, parses)
        vectors = await to_thread.run_sync(self._store.get, list(texts))
        missing, size = [key for key in texts if key not in vectors], self._provider.embedder.batch
        while missing:
            embedded = await self._provider.passages([texts[key] for key in missing[:size]])
            if embedded.identity != self.identity:
                return
            made = {key: row.tobytes() for key, row in zip(missing, quantized(embedded.vectors), strict=False)}
            del missing[: len(made)]
            await to_thread.run_sync(self._store.put, made)
            vectors |= made
            self.tokens += embedded.tokens
        for entry, listing in listings.items():
            if not self._take(entry, listing, vectors):
                raise Unavailable(CHANGED_MODEL)
        blobs = {self._listing_key(entry): listing.tobytes() for entry, listing in listings.items()}
        await to_thread.run_sync(self._store.put, blobs)

    async def publish(self) -> None:
        if self._unpublished:
            if len({held.rows.shape[1] for held in self._files.values() if len(held.rows)}) > 1:
                raise Unavailable(CHANGED_MODEL)
            self.matrix = await to_thread.run_sync(Matrix, self._files)
            # Its rows are views of the matrix, so the separate ones can go.
            self._files, self._unpublished = dict(self.matrix.files), False

    def keys(self) -> Iterator[int]:
        """Of all the blobs that it uses."""
        for path, listing in list(self._listings.items()):
            yield self._listing_key(IndexedFile(path, self._files[path].key))
            yield from listing["key"].tolist()

    def _listing_key(self, entry: IndexedFile) -> int:
        return key_of("listing", FORMAT, self.identity, self.name, *entry)

    def _plan(
        self, parses: Mapping[IndexedFile, ParsedText]
    ) -> tuple[dict[IndexedFile, NDArray[np.void]], dict[int, str]]:
        listings, texts = {}, dict[int, str]()
        for entry, parsed in parses.items():
            passages = self._passages_of(entry.path, parsed)
            keys = [vector_key(self.identity, text) for text in passages.values()]
            listings[entry] = np.array(list(zip(passages, keys, strict=True)), _LISTING)
            texts.update(zip(keys, passages.values(), strict=True))
        return listings, texts

    def _take(self, entry: IndexedFile, listing: NDArray[np.void], vectors: Mapping[int, bytes]) -> bool:
        rows = [vectors.get(key, b"") for key in listing["key"].tolist()]
        widths = set(map(len, rows))
        if 0 in widths or len(widths) > 1:
            return False
        matrix = np.frombuffer(b"".join(rows), np.int8).reshape(len(rows), max(widths, default=0))
        self._files[entry.path], self._listings[entry.path] = (
            FileVectors(entry.key, listing["position"], matrix),
            listing,
        )
        self._unpublished = True
        return True
