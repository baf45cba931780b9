"""The definitions behind a name that defines nothing itself: an alias, a re-export or an inherited member. Blocking."""

import re
from collections.abc import Iterable, Iterator, Sequence

from grepmux.api import Located, Query, is_installed
from grepmux.index.resolution import inference
from grepmux.index.resolution.model import Declaration, Entity, Instance, Kind
from grepmux.index.resolution.project import Project
from grepmux.kit.names import is_qualified


def in_anchored_file(project: Project, query: Query, path: str, line: int | None) -> Iterator[Located]:
    """What the file defines, though the index leaves it out; else what it imports under that name."""
    named = [one for one in project.definitions(path) if one.name == query.text and line in (None, one.line)]
    yield from (Located(path, one) for one in named if is_qualified(query, one.qualified, path, one.package))
    file = None if named or query.qualifier else project.file(path)
    for found in file.declarations(query.text) if file else ():
        if found.kind is Kind.IMPORT and line in (None, found.name.start_point.row + 1):
            yield from _located(project, found.imported)


def behind_aliases(project: Project, query: Query, holders: Iterable[str]) -> Iterator[Located]:
    word = re.escape(query.text)
    renaming = re.compile(rf"\bas\s+{word}\b|\b{word}\s*(?::|,|=\s*require\b|from\b)|:\s*{word}\b")
    paths = (path for path in sorted(holders) if not is_installed(path) and is_qualified(query, query.text, path))
    for file in project.files(path for path in paths if renaming.search(project.read(path).text)):
        for found in file.declarations(query.text):
            if found.kind is Kind.IMPORT:
                yield from _located(project, found.imported)


def inherited(project: Project, name: str, types: Sequence[Located]) -> Iterator[Located]:
    for located in types:
        if (owner := project.declaration(*located)) and owner.kind in (Kind.TYPE, Kind.TYPE_ALIAS):
            objects = [one for one in inference.objects_of([owner]) if isinstance(one, Instance)]
            yield from _located(project, inference.member_meaning(tuple(objects), name).entities)


def _located(project: Project, entities: Iterable[Entity]) -> Iterator[Located]:
    for entity in entities:
        if isinstance(entity, Declaration) and (definition := project.definition(entity)):
            yield Located(entity.file.path, definition)
