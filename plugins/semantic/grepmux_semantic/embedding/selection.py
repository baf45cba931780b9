"""Which files are embedded."""

from grepmux.api import Category, language_of
from grepmux_semantic.lexical.corpus import Corpus, IndexedFile
from grepmux_semantic.lexical.parsed_text import DATA_LANGUAGES


def files_to_embed(corpus: Corpus, most: int) -> tuple[list[IndexedFile], list[IndexedFile]]:
    """Those that get a summary, and those whose chunks get at most `most` vectors in all: source first, then docs.

    Tests and data are many and seldom the answer, so their summaries do. Generated files get nothing.
    """
    categories, chunks = corpus.categories.tolist(), corpus.chunks.tolist()
    summarised, chunked = [], []
    for category, path, slot in sorted((categories[slot], path, slot) for path, slot in corpus.slots.items()):
        if category == Category.GENERATED:
            continue
        summarised.append(corpus.entries[slot])
        if category != Category.TEST and language_of(path) not in DATA_LANGUAGES:
            most -= chunks[slot]
            if most >= 0:
                chunked.append(corpus.entries[slot])
    return summarised, chunked
