"""One search of any number of repositories, from their plans to their counts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from grepmux.api import Counts, FileList, Mode
from grepmux.repos.scan.census import SMALL_TREE, Census, of_no_language
from grepmux.repos.scan.contents import Content
from grepmux.repos.scan.engine import Found, trouble_in
from grepmux.repos.scan.plan import Plan, Selection
from grepmux.repos.scan.reading import Reading
from grepmux.repos.scan.walk import by_folder

_FILES_OF_A_COMMON_TEXT = 500


async def count(plans: Sequence[Plan], reading: Reading, census: Census, selection: Selection) -> list[Counts]:
    """No plan's folder may hold another's."""
    found = await _search(plans, reading)
    unindexed = {plan.prefix: plan.listing for plan in plans if plan.listing and plan.binary is None}
    if not found.counts and await census.take_if_old(unindexed):
        misread = {prefix: census.holding(prefix, own, reading.engine.misreads) for prefix, own in unindexed.items()}
        found.add(await _search([Plan(own, suspects=selection.kept(misread[own])) for own in misread], reading))
    suspects = (
        []
        if found.counts
        else [plan.prefix + path for plan in plans if plan.binary is not None for path in plan.suspects]
    )
    # An index does not know what the files hold that it has yet to read.
    unread = [file for file, content in (await reading.unusual(suspects)).items() if content is Content.BINARY]
    unread_binary, counts = by_folder(unread, [plan.prefix for plan in plans]), []
    for plan, lines in zip(plans, _lines_by_plan(plans, found), strict=True):
        spans = {path: found.spans[plan.prefix + path] for path in lines} if found.has_all_spans else None
        troubles = {**plan.troubles, **found.troubles}
        if plan.listing is None:
            counts.append(Counts(lines, trouble=trouble_in(plan.prefix, troubles), spans=spans))
            continue
        listing, searched = _as_searched(plan.prefix, plan.listing, troubles, selection), None
        skipped = listing.skipped
        if not found.counts:
            known = census.holding(plan.prefix, listing, [Content.BINARY]) if plan.binary is None else plan.binary
            binary = len(known) + len(unread_binary[plan.prefix])
            searched, skipped["binary"] = len(listing.paths) - binary, binary
        counts.append(Counts(lines, searched, skipped, listing.gap, spans))
    return counts


async def _search(plans: Sequence[Plan], reading: Reading) -> Found:
    engine, query = reading.engine, reading.query
    suspects = dict.fromkeys(plan.prefix + path for plan in plans for path in plan.suspects)
    unusual = await reading.unusual(list(suspects))
    named = dict.fromkeys([plan.prefix + path for plan in plans for path in plan.named])
    walks = [plan.walk for plan in plans if plan.walk]
    is_common = query.mode is not Mode.REGEX and sum(plan.narrowed_to for plan in plans) > _FILES_OF_A_COMMON_TEXT
    found = await engine.count(query, walks, [file for file in named if file not in unusual], is_common=is_common)
    found.drop([plan.prefix + path for plan in plans if plan.walk for path in plan.binary or ()])
    is_indexed = all(plan.binary is not None for plan in plans)
    unseen = [] if is_indexed else [file for file in found.counts if file not in suspects]
    if len(unseen) > SMALL_TREE and not reading.reads_whole:
        # Where many files match, source is known by its name. `lines` looks into the files that are shown.
        unseen = of_no_language(unseen)
    unusual |= await reading.unusual(unseen)
    found.drop(unusual)
    found.add(await reading.in_copies(unusual, lambda copies: engine.count(query, (), copies)))
    found.drop([plan.prefix + path for plan in plans if plan.listing for path in plan.listing.overwalked])
    return found


def _lines_by_plan(plans: Sequence[Plan], found: Found) -> list[dict[str, int]]:
    if len(plans) == 1:
        start = len(plans[0].prefix)
        return [{file[start:]: lines for file, lines in found.counts.items()}]
    paths = by_folder(found.counts, [plan.prefix for plan in plans])
    return [{path: found.counts[prefix + path] for path in own} for prefix, own in paths.items()]


def _as_searched(prefix: str, listing: FileList, troubles: Mapping[str, str], selection: Selection) -> FileList:
    """The listing with the scan's troubles, and with only those of its own gaps that could hide a match."""
    if not (troubles or listing.trouble or listing.absent):
        return listing
    reached = {name: cause for name, cause in listing.unreadable.items() if selection.reaches(name[len(prefix) :])}
    rest = listing.trouble.removeprefix(trouble_in(prefix, listing.unreadable)).removeprefix("; ")
    trouble = "; ".join(filter(None, (trouble_in(prefix, {**reached, **troubles}), rest)))
    submodules = [path for path in listing.absent if path.endswith("/") and selection.reaches(path[:-1])]
    files = selection.kept(path for path in listing.absent if not path.endswith("/"))
    return replace(listing, trouble=trouble, absent=[*files, *submodules])
