"""The best few dozen files for a sentence's keywords. The router ranks them.

Each keyword's files are listed, and a file is chosen for the rarity of the words that it, or its path, holds. One
ranked query would be simpler, but on a large index a common word runs into Zoekt's limits, and then no two answers
agree.
"""

import math
from collections import Counter

from anyio import to_thread

from grepmux.api import Category, Page, ReplyTooLarge, SearchRequest, category_of
from grepmux.kit.re2 import literal
from grepmux_zoekt.atoms import all_of, any_of, file_filter, one_of, quoted
from grepmux_zoekt.client import Client
from grepmux_zoekt.replies import Result
from grepmux_zoekt.scope import Scope
from grepmux_zoekt.spans import hits_from, with_trouble

_MOST_KEYWORDS = 12
_FILES = 40
_WORK = 50_000


async def search_keywords(client: Client, request: SearchRequest, scope: Scope, batch_files: int) -> Page:
    words = (request.query.keywords or (request.query.text,))[:_MOST_KEYWORDS]
    within = all_of("case:no", scope.query, file_filter(request.paths, request.language))
    atoms = [quoted("content", literal(word)) for word in words]
    listed = [await client.names(all_of(within, atom), batch_files) for atom in atoms]
    troubles = [result.trouble for result in listed if result.match_count <= batch_files]
    telling = {word: result for word, result in zip(words, listed, strict=True) if result.match_count <= batch_files}
    if not any(result.files for result in telling.values()) and len(telling) < len(words):
        # Only common words are left, so the files that hold all of them will have to do.
        common = (atom for word, atom in zip(words, atoms, strict=True) if word not in telling)
        telling = {"": await client.names(all_of(within, *common), batch_files)}
        if telling[""].match_count > batch_files:
            troubles.append(f"over {batch_files:,} files hold all these words; add a rarer one, repo or path")
    chosen = _best(request, scope, telling)
    while chosen:
        projects = {project for project, _ in chosen}
        targets = Scope(target for target in scope.targets if target.project in projects)
        query = all_of("case:no", targets.query, one_of("file", {path: 0 for _, path in chosen}), any_of(atoms))
        try:
            result = await client.search(query, work=_WORK)
        except ReplyTooLarge:
            if len(chosen) == 1:
                raise
            chosen = chosen[: len(chosen) // 2]
            continue
        order = {key: position for position, key in enumerate(chosen)}
        files = sorted(
            (file for file in result.files if (file.project, file.path) in order),
            key=lambda file: (order[file.project, file.path], file.branches),
        )
        hits = await to_thread.run_sync(hits_from, request, scope, files, abandon_on_cancel=True)
        return with_trouble(Page(hits), [*troubles, result.trouble])
    return with_trouble(Page(), troubles)


def _best(request: SearchRequest, scope: Scope, found: dict[str, Result]) -> list[tuple[str, str]]:
    holders = {
        word: {(file.project, file.path) for file in result.files if any(scope.holders(file))}
        for word, result in found.items()
    }
    total = len(set().union(*holders.values()))
    scores: Counter[tuple[str, str]] = Counter()
    for word, files in holders.items():
        for key in files:
            weight = math.log(1 + total / len(files))
            scores[key] += round(1000 * weight * (2 if word and word in key[1].lower() else 1))
    for key in scores:
        scores[key] *= 2 if category_of(key[1]) is Category.SOURCE else 1
    return sorted((key for key in scores if request.keeps(key[1])), key=lambda key: (-scores[key], key))[:_FILES]
