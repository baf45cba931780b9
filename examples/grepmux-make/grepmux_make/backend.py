"""Tells a target's rule from its uses, and both from comments."""

import re
from dataclasses import replace

from grepmux.api import (
    Backend,
    Certainty,
    Coverage,
    Hit,
    Mode,
    Page,
    Precision,
    Role,
    SearchRequest,
    Services,
    Span,
    State,
    Token,
    in_language,
)

RULE = re.compile(r"([^\t#:=][^#:=]*)::?(?!:?=)([^#]*)")


def classified(span: Span, name: str) -> Span | None:
    """A line that holds the name, with its role. None for a comment."""
    rule = RULE.match(span.text)
    if rule and name in rule[1].split():
        return replace(span, role=Role.DEFINITION, symbol=name, kind="function")
    if rule and name in rule[2].split():
        return replace(span, role=Role.REFERENCE, certainty=Certainty.SURE)
    return None if span.text.lstrip().startswith("#") else replace(span, role=Role.REFERENCE)


class Targets(Backend):
    modes = frozenset({Mode.SYMBOL})
    precision = Precision.SYNTAX

    def __init__(self, services: Services) -> None:
        self._scanner = services.scanner()

    async def search(self, request: SearchRequest, token: Token) -> Page:
        hits, covered, comments, trouble = [], {}, 0, ""
        for repo in request.repos:
            counts = await self._scanner.count(repo, request.query)
            paths = [path for path in counts.lines if in_language(path, "make") and request.keeps(path)]
            found = await self._scanner.lines(repo, request.query, paths, max(counts.lines.values(), default=1))
            for path, lines in found.items():
                spans = [span for line in lines if (span := classified(line, request.query.text))]
                comments += len(lines) - len(spans)
                hits.append(Hit(repo.name, path, tuple(spans)))
            covered[repo.name], trouble = Coverage(only=set(found)), trouble or counts.trouble
        state = State.PARTIAL if trouble else State.OK
        return Page(hits, state=state, detail=trouble, covered=covered, ruled_out={"in comments": comments})
