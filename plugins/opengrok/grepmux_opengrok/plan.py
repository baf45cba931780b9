"""The searches that bring up a request's candidate files, best first."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from grepmux.api import Mode, Query, SearchRequest, Unsupported
from grepmux_opengrok.pathquery import EVERY_FILE, path_query
from grepmux_opengrok.superset import containing, full_query, name_query

FEW_FILES = 32
"""What one page reads."""

_WITH_A_SUPERSCRIPT = "/.*[\u00b2\u00b3\u00b9\u00bc-\u00be\u2070-\u2089\u2150-\u215f\u2460-\u249b].*/"
_MAX_KEYWORDS = 8
_MAX_KEYWORD_LENGTH = 24


@dataclass(frozen=True, slots=True)
class Step:
    fields: Mapping[str, str]
    window: int | None = None
    """How many files to ask for at once, where that should be few."""
    once: bool = False
    """Only its first window is wanted: a later step finds the same files."""
    scans: bool = False
    """It asks for every file in scope, because the query rules none out."""

    @property
    def defines(self) -> bool:
        """Whether its lines are those on which ctags found the name defined."""
        return "def" in self.fields


def plan(request: SearchRequest) -> list[Step]:
    query, path = request.query, path_query(request.paths, request.language)
    if query.mode is Mode.KEYWORDS:
        # A window's files come in no order, so only a small one keeps to the best.
        return [Step({"full": text, "path": path}, FEW_FILES) for text in _keyword_queries(query)]
    full = full_query(query)
    by_text = [Step({"full": full, "path": path}) if full else Step({"path": path or EVERY_FILE}, scans=True)]
    if full and '"' in full and not request.language and (words := full_query(query, phrases=False)):
        # Manual pages are indexed without most punctuation, so a phrase misses them.
        by_text.append(Step({"full": words, "path": path, "type": "troff OR mandoc"}))
    if full and (loose := full_query(query, word_edges=False)) and loose != full:
        # To the index `x²` is one word, so a search for the whole word `x` misses it.
        by_text.append(Step({"full": f"({loose}) {_WITH_A_SUPERSCRIPT}", "path": path}))
    defined = Step({"def": name_query(query), "path": path}, FEW_FILES, once=query.mode is not Mode.SYMBOL)
    if query.mode is not Mode.SYMBOL:
        is_name = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{2,99}", query.text)
        # Without this, a name's definition could lie on any page.
        return [defined, *by_text] if is_name and not query.multiline else by_text
    # Definitions are asked for in any case, to tell them from references. Uses in code come before mere mentions.
    return [defined, Step({"symbol": name_query(query), "path": path}), *by_text] if query.references else [defined]


def _keyword_queries(query: Query) -> list[str]:
    """Files with every keyword, then with all but one, then with any.

    The last matches most of an index, and old servers load every match, so it is sent only if the others find too few.
    """
    words = re.findall("[a-z]+", query.text.lower())
    stems = sorted(query.keywords or words, key=len, reverse=True)[:_MAX_KEYWORDS]
    terms = {stem: term for stem in stems if (term := containing(stem[:_MAX_KEYWORD_LENGTH]))}
    if not terms:
        raise Unsupported("The question has no word that OpenGrok can look up. Ask with other words.")
    clauses = list(terms.values())
    # Wildcards all score alike. The whole words, though optional, rank the files by how much they are about them.
    whole = [word for word in dict.fromkeys(words) if word.startswith(tuple(terms))][:_MAX_KEYWORDS]
    ranking = " OR ".join([*(word[:_MAX_KEYWORD_LENGTH] for word in whole), *clauses])
    every = " ".join(clauses)
    all_but_one = " OR ".join(f"({' '.join(clauses[:at] + clauses[at + 1 :])})" for at in range(len(clauses)))
    stages = [every, all_but_one] if len(clauses) > 2 else [every]
    return [*(f"({stage}) ({ranking})" for stage in stages), *([ranking] if len(clauses) > 1 else [])]
