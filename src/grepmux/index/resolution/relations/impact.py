"""What a change to a definition reaches: its callers, theirs, and at last the tests."""

import re
from collections.abc import Iterator, Sequence

from grepmux.api import Category, Certainty, Definition, Located, ParsedFile, category_of
from grepmux.index.resolution.nodes import ancestors
from grepmux.index.resolution.project import OutOfTime, Project
from grepmux.index.resolution.relations import Reached
from grepmux.index.resolution.uses import Usage, UseFinder
from grepmux.index.resolution.verdicts import Verdict

_STEPS_FOR_TESTS = 5
"""How far past `depth` the callers are followed, without being listed, while no test is sure to reach the change."""
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "constructor", "__construct", "initialize")
_TEST_CASE = re.compile(r"[tT]est(?:[_A-Z0-9]|$)|Benchmark|Example|setUp|tearDown")
_IMPORT = re.compile(r"import|^export_specifier$|^use_declaration$|namespace_use|using_directive")
_FUNCTIONS = ("function", "method")


async def impact(finder: UseFinder, definitions: Sequence[Located], depth: int, found: list[Reached]) -> None:
    """Adds to `found` as it goes, so that running out of time loses nothing."""
    level = [Reached(path, one.line, one, Certainty.SURE, "", 0) for path, one in definitions]
    best = {_key(one): one.certainty for one in level}
    while level:
        await finder.expect([one.definition.name for one in level if one.definition])
        following = []
        for changed in sorted(level, key=lambda one: one.certainty is not Certainty.SURE):
            if finder.project.is_late:
                raise OutOfTime
            for user in await _users(finder, changed):
                if best.get(_key(user)) not in (Certainty.SURE, user.certainty):
                    best[_key(user)] = user.certainty
                    following.append(user)
                    found += [user] if user.depth <= depth or _is_test(user) else []
        is_tested = any(_is_test(one) and one.certainty is Certainty.SURE and not _has_callers(one) for one in found)
        level = [
            one
            for one in following
            if best[_key(one)] is one.certainty
            and _has_callers(one)
            # Nobody lists the callers of a test's helper, but they are the tests to run.
            and (one.depth < depth or (one.depth < depth + _STEPS_FOR_TESTS and (_is_test(one) or not is_tested)))
        ]


def _key(reached: Reached) -> tuple[str, int]:
    return reached.path, reached.line


def _is_test(reached: Reached) -> bool:
    return category_of(reached.path) is Category.TEST


def _has_callers(reached: Reached) -> bool:
    return reached.definition is not None and not (_is_test(reached) and _TEST_CASE.match(reached.definition.name))


async def _users(finder: UseFinder, changed: Reached) -> list[Reached]:
    project, definition = finder.project, changed.definition
    assert definition
    is_implicit = definition.name in _CONSTRUCTORS or (
        definition.name.startswith("__") and definition.name.endswith("__")
    )
    found = [] if is_implicit else await _direct_users(finder, changed, definition)
    if definition.kind == "method" and not found:
        # The language or a framework calls it, on the objects of its class.
        owners = await finder.run(
            lambda: [one for one in project.definitions(changed.path) if one.qualified == definition.parent]
        )
        certainty = changed.certainty if definition.name in _CONSTRUCTORS else Certainty.POSSIBLE
        for owner in owners[:1]:
            found = await _direct_users(finder, changed._replace(certainty=certainty), owner, only_calls=True)
    return found


async def _direct_users(
    finder: UseFinder, changed: Reached, used: Definition, *, only_calls: bool = False
) -> list[Reached]:
    usage = await finder.find([used.name], [Located(changed.path, used)], lambda path: True)
    return await finder.run(lambda: list(_holders(finder.project, usage, changed, used.qualified, only_calls)))


def _holders(project: Project, usage: Usage, changed: Reached, name: str, only_calls: bool) -> Iterator[Reached]:
    for path, lines in usage.lines.items():
        for number, use in sorted(lines.items()):
            if use.verdict < Verdict.POSSIBLE:
                continue
            file = project.file(path) if use.offset >= 0 else None
            node = file.node_at(use.offset, use.offset + 1) if file else None
            if node and any(_IMPORT.search(around.type) for around in ancestors(node)):
                continue
            verb = "calls" if file and node and file.is_called(node) else "uses"
            verb = "extends" if file and node and verb == "uses" and file.subtype_at(node) else verb
            if only_calls and node and (node.parent or node).type in ("type", "type_annotation"):
                continue
            holder = _holder(project.definitions(path), number)
            certainty = changed.certainty if use.verdict is Verdict.SURE else Certainty.POSSIBLE
            yield Reached(
                path, holder.line if holder else number, holder, certainty, f"{verb} {name}", changed.depth + 1
            )


def _holder(definitions: list[Definition], line: int) -> Definition | None:
    """A function inside another is called through the outer one."""
    around = [one for one in definitions if one.first_line <= line <= one.last_line]
    outermost = next((one for one in around if one.kind in _FUNCTIONS), None)
    return outermost or ParsedFile(None, around).enclosing(line)
