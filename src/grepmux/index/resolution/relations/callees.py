"""The definitions that one calls."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from grepmux.api import Certainty, CodeIndex, Located, is_installed
from grepmux.index.resolution.model import UNKNOWN, Declaration, File, Kind, Meaning
from grepmux.index.resolution.nodes import descendants
from grepmux.index.resolution.project import Project
from grepmux.index.resolution.relations import Reached
from grepmux.index.resolution.uses import UseFinder
from grepmux.index.resolution.verdicts import Verdict, judge

_MOST_CANDIDATES = 3
"""A call on an unknown receiver says little when more definitions than this have its name."""
_MOST_CHECKED = 40


async def callees(
    finder: UseFinder, index: CodeIndex, definitions: Sequence[Located], found: list[Reached]
) -> list[str]:
    """Adds to `found` as it goes. Gives the called names that too many definitions share."""
    project, ambiguous = finder.project, []
    for located in definitions:
        via = f"called by {located.definition.qualified}"
        for name, meaning, file in await finder.run(lambda located=located: list(_calls(project, located))):  # type: ignore[misc]
            others = (await index.definitions(name)).definitions if UNKNOWN in meaning.entities else ()
            others = [one for one in others if not is_installed(one.path)]
            reached = await finder.run(lambda m=meaning, f=file, o=others: _meant(project, m, f, o[:_MOST_CHECKED]))  # type: ignore[misc]
            if (
                sum(certainty is Certainty.POSSIBLE for _, certainty in reached) > _MOST_CANDIDATES
                or len(others) > _MOST_CHECKED
            ):
                ambiguous.append(name)
                reached = [pair for pair in reached if pair[1] is Certainty.SURE]
            for (path, definition), certainty in reached:
                is_inner = (
                    path == located.path
                    and located.definition.start_byte <= definition.start_byte < located.definition.end_byte
                )
                found += [] if is_inner else [Reached(path, definition.line, definition, certainty, via, 1)]
    return list(dict.fromkeys(ambiguous))


def _calls(project: Project, located: Located) -> Iterator[tuple[str, Meaning, File]]:
    """Reading a property calls it too."""
    file, definition, seen = project.file(located.path), located.definition, []
    for node in descendants(file.node_at(definition.start_byte, definition.end_byte)) if file else ():
        is_inside = definition.start_byte <= node.start_byte < definition.end_byte
        if file is None or node.named_child_count or not is_inside or not file.is_name(node, *node.byte_range):
            continue
        with suppress(RecursionError):
            if not file.text(node).lstrip("#$").isidentifier() or "string" in node.type or file.declared(node):
                continue
            meaning = file.meaning(node)
            is_property = any(
                isinstance(one, Declaration) and one.kind is Kind.FUNCTION and one.infer for one in meaning.entities
            )
            if (is_property or file.is_called(node)) and (file.text(node), meaning) not in seen:
                seen.append((file.text(node), meaning))
                yield file.text(node), meaning, file


def _meant(project: Project, meaning: Meaning, file: File, others: list[Located]) -> list[tuple[Located, Certainty]]:
    candidates = {one: project.definition(one) for one in meaning.entities if isinstance(one, Declaration)}
    candidates |= {found: one.definition for one in others if (found := project.declaration(*one))}
    is_unique = len({one.definition.qualified for one in others}) == 1
    verdicts = {one: judge(meaning, file, [one], is_unique=is_unique) for one in candidates}
    return [
        (Located(one.file.path, definition), Certainty.SURE if verdicts[one] is Verdict.SURE else Certainty.POSSIBLE)
        for one, definition in candidates.items()
        if definition and verdicts[one] >= Verdict.POSSIBLE
    ]
