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
_ENOUGH_TEST_FILES = 20
"""So many possible ones end that search too."""
_MOST_IN_A_STEP = 100
_MOST_FILES_OF_A_NAME = 150
_MOST_FILES = 1000
_MOST_BYTES = 6 << 20
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "constructor", "__construct", "initialize")
_TEST_CASE = re.compile(r"[tT]est(?:[_A-Z0-9]|$)|Benchmark|Example|setUp|tearDown")
_IMPORT = re.compile(r"import|^export_specifier$|^use_declaration$|namespace_use|using_directive")
_FUNCTIONS = ("function", "method")


async def impact(finder: UseFinder, definitions: Sequence[Located], depth: int, found: list[Reached]) -> list[Reached]:
    """Adds to `found` as it goes, so that running out of time loses nothing. Returns those that it did not follow."""
    level = [Reached(path, one.line, one, Certainty.SURE, "", 0) for path, one in definitions]
    best, walk = {_key(one): one.certainty for one in level}, _Walk(finder)
    while level:
        following = []
        for changed in await walk.most_telling(level):
            if finder.project.is_late:
                raise OutOfTime
            for user in await walk.users(changed):
                if best.get(_key(user)) not in (Certainty.SURE, user.certainty):
                    best[_key(user)] = user.certainty
                    following.append(user)
                    found += [user] if user.depth <= depth or _is_test(user) else []
        tests = [one for one in found if _is_test(one) and not _has_callers(one)]
        is_tested = any(one.certainty is Certainty.SURE for one in tests)
        is_tested = is_tested or len({one.path for one in tests}) >= _ENOUGH_TEST_FILES
        level = [
            one
            for one in following
            if best[_key(one)] is one.certainty
            and _has_callers(one)
            # Nobody lists the callers of a test's helper, but they are the tests to run.
            and (one.depth < depth or (one.depth < depth + _STEPS_FOR_TESTS and (_is_test(one) or not is_tested)))
        ]
    return walk.left_out


class _Walk:
    """Bounds the work past the first step. Callers fan out, and a name such as `get` is in most files."""

    def __init__(self, finder: UseFinder) -> None:
        self.left_out: list[Reached] = []
        self._finder, self._project = finder, finder.project
        self._files_left, self._last_byte = _MOST_FILES, _MOST_BYTES

    async def most_telling(self, level: list[Reached]) -> list[Reached]:
        """The sure before the possible, then the rarer name first."""
        level = sorted(level, key=lambda one: one.certainty is not Certainty.SURE)
        width = len(level) if not level[0].depth else 0 if self._is_spent else _MOST_IN_A_STEP
        self.left_out += level[width:]
        names = {one: one.definition.name for one in level[:width] if one.definition}
        await self._finder.expect(names.values())
        files = {one: len(await self._finder.holders(name)) for one, name in names.items()}
        return sorted(files, key=lambda one: (one.certainty is not Certainty.SURE, files[one]))

    async def users(self, changed: Reached) -> list[Reached]:
        definition = changed.definition
        assert definition
        is_implicit = definition.name in _CONSTRUCTORS or (
            definition.name.startswith("__") and definition.name.endswith("__")
        )
        found = [] if is_implicit else await self._direct_users(changed, definition)
        if definition.kind == "method" and found == []:
            # The language or a framework calls it, on the objects of its class.
            around = await self._finder.run(lambda: self._project.definitions(changed.path))
            certainty = changed.certainty if definition.name in _CONSTRUCTORS else Certainty.POSSIBLE
            if owner := next((one for one in around if one.qualified == definition.parent), None):
                found = await self._direct_users(changed._replace(certainty=certainty), owner, only_calls=True)
        if found is None:
            self.left_out.append(changed)
        return found or []

    @property
    def _is_spent(self) -> bool:
        return self._files_left <= 0 or self._project.bytes_parsed > self._last_byte

    async def _direct_users(
        self, changed: Reached, used: Definition, *, only_calls: bool = False
    ) -> list[Reached] | None:
        """None if they would cost too much."""
        if changed.depth:
            if self._is_spent or (files := len(await self._finder.holders(used.name))) > _MOST_FILES_OF_A_NAME:
                return None
            self._files_left -= files
        usage = await self._finder.find([used.name], [Located(changed.path, used)], lambda path: True)
        if not changed.depth:
            self._last_byte = self._project.bytes_parsed + _MOST_BYTES
        return await self._finder.run(lambda: list(_holders(self._project, usage, changed, used.qualified, only_calls)))


def _key(reached: Reached) -> tuple[str, int]:
    return reached.path, reached.line


def _is_test(reached: Reached) -> bool:
    return category_of(reached.path) is Category.TEST


def _has_callers(reached: Reached) -> bool:
    return reached.definition is not None and not (_is_test(reached) and _TEST_CASE.match(reached.definition.name))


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
