"""Subclasses, implementers and overrides, at any depth."""

from collections.abc import Iterator, Sequence

from grepmux.api import Certainty, Located, is_installed
from grepmux.index.resolution import inference
from grepmux.index.resolution.model import Declaration, Instance, Kind
from grepmux.index.resolution.project import Project
from grepmux.index.resolution.relations import Reached
from grepmux.index.resolution.uses import Usage, UseFinder
from grepmux.index.resolution.verdicts import Verdict


async def implementations(finder: UseFinder, definitions: Sequence[Located], found: list[Reached]) -> None:
    """Adds to `found` as it goes, so that running out of time loses nothing."""
    project = finder.project
    waiting = [(located, 0, Certainty.SURE) for located in definitions]
    seen = {(path, definition.line) for path, definition in definitions}
    for located, depth, certainty in waiting:
        base = await finder.run(lambda located=located: project.declaration(*located))  # type: ignore[misc]
        if base is None:
            continue
        for one in await _directly_below(finder, located, base):
            if (one.path, one.line) not in seen:
                seen.add((one.path, one.line))
                weakest = one.certainty if certainty is Certainty.SURE else certainty
                found.append(one._replace(depth=depth + one.depth, certainty=weakest))
                if one.definition and base.kind is Kind.TYPE:
                    waiting.append((Located(one.path, one.definition), depth + 1, weakest))


async def _directly_below(finder: UseFinder, located: Located, base: Declaration) -> list[Reached]:
    project, name = finder.project, located.definition.qualified
    if base.kind is not Kind.TYPE:
        paths = await finder.holders(base.text)
        return await finder.run(lambda: list(_overrides(project, base, name, list(paths))))
    usage = await finder.find([base.text], [located], lambda path: True)
    found = await finder.run(lambda: list(_declared_subtypes(project, base, name, usage)))
    # Every type that satisfies an interface has its longest method, which few other files name.
    if required := base.file.required_members(base):
        member = max(required, key=len)
        paths = await finder.holders(member)
        found += await finder.run(lambda: list(_implicit_subtypes(project, base, name, member, list(paths))))
    return found


def _declared_subtypes(project: Project, base: Declaration, name: str, usage: Usage) -> Iterator[Reached]:
    for path, lines in usage.lines.items():
        for use in lines.values():
            file = project.file(path) if use.verdict >= Verdict.POSSIBLE and use.offset >= 0 else None
            subtype = file and file.subtype_at(file.node_at(use.offset, use.offset + 1))
            if not subtype or subtype == base:
                continue
            is_sure = any(isinstance(one, Instance) and one.type == base for one in subtype.file.bases(subtype))
            if is_sure or (use.verdict is Verdict.POSSIBLE and inference.may_be_subtype(subtype, base)):
                is_implemented = base.file.is_interface(base) and not subtype.file.is_interface(subtype)
                verb = "implements" if is_implemented else "embeds" if base.file.family == "go" else "extends"
                yield _reached(project, subtype, is_sure, f"{verb} {name}")


def _implicit_subtypes(
    project: Project, base: Declaration, name: str, member: str, paths: list[str]
) -> Iterator[Reached]:
    for owner in dict.fromkeys(found.owner for found in _members_named(project, base, member, paths)):
        if owner and owner != base and project.definition(owner) and (is_sure := _implements(owner, base)) is not None:
            yield _reached(project, owner, is_sure, f"implements {name}")


def _overrides(project: Project, base: Declaration, name: str, paths: list[str]) -> Iterator[Reached]:
    owner = base.owner
    for member in _members_named(project, base, base.text, paths) if owner else ():
        if owner is None or member.owner == owner or not member.file.may_override(member, base):
            continue
        verb = "implements" if owner.file.is_interface(owner) else "overrides"
        if member.owner is None:
            # Rust implements a trait for types from elsewhere too.
            if owner.file.is_interface(owner):
                yield _reached(project, member, False, f"{verb} {name}")
        elif (is_sure := _implements(member.owner, owner)) is not None and project.definition(member):
            lineage = [one.type for one in inference.lineage(Instance(member.owner)) if isinstance(one, Instance)]
            between = lineage[1 : lineage.index(owner)] if owner in lineage else []
            depth = 1 + sum(
                bool(one.file.own_members(one, base.text)) and inference.is_subtype(one, owner) for one in between
            )
            yield _reached(project, member, is_sure, f"{verb} {name}")._replace(depth=depth)


def _implements(subtype: Declaration, base: Declaration) -> bool | None:
    """True if it surely does, False if it possibly does, and None if it does not."""
    if inference.is_subtype(subtype, base):
        return True
    if subtype.file.is_interface(subtype) or not inference.satisfies(subtype, base):
        return None
    # Go has no other way to implement an interface. Elsewhere the names may agree by chance.
    return base.file.family == "go" and all(isinstance(one, Instance) for one in inference.lineage(Instance(subtype)))


def _members_named(project: Project, base: Declaration, name: str, paths: list[str]) -> Iterator[Declaration]:
    for file in project.files(sorted(path for path in paths if not is_installed(path))):
        if file.family == base.file.family:
            yield from (found for found in file.declarations(name) if found.find_owner)


def _reached(project: Project, found: Declaration, is_sure: bool, via: str) -> Reached:
    certainty = Certainty.SURE if is_sure else Certainty.POSSIBLE
    return Reached(found.file.path, found.name.start_point.row + 1, project.definition(found), certainty, via, 1)
