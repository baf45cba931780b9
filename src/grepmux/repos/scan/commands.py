"""The fewest runs of ripgrep that cover some walks and some named files."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from grepmux.repos.scan.walk import PATH_CHARACTERS, Walk, batches, prefix_of


@dataclass(frozen=True, slots=True)
class Command:
    folder: Path | None
    """Where rg runs. It prints `./` for this folder, and any other name in full."""
    arguments: Sequence[str]
    walks: Sequence[Walk] = ()

    def in_full(self, name: str) -> str:
        return self.walks[0].prefix + name[2:] if name.startswith("./") else name


def commands(walks: Sequence[Walk], files: Sequence[str] = ()) -> list[Command]:
    walking = [_walking(group) for group in _alike(walks)]
    named = list(batches(files))
    if walking and named:
        walking[0] = replace(walking[0], arguments=[*walking[0].arguments, *named.pop()])
    return [*walking, *(Command(None, ["--", *batch]) for batch in named)]


def _rule_flags(walk: Walk) -> tuple[str, ...]:
    if not walk.obeys_rules:
        return ("--no-ignore",)
    if not walk.obeys_git_rules:
        return ("--no-ignore-vcs", "--no-ignore-parent")
    return () if walk.tree else ("--no-require-git", "--no-ignore-parent")


def _alike(walks: Sequence[Walk]) -> Iterator[list[Walk]]:
    """Groups that take the same flags and fit one command line."""
    groups: dict[object, tuple[list[Walk], int]] = {}
    for walk in walks:
        key = (_rule_flags(walk), walk.folder.anchor) if walk.can_share and walk.prefix.isprintable() else walk.prefix
        group, length = groups.get(key, ([], 0))
        own = sum(len(walk.prefix) + len(path) + 12 for path in ("", *walk.pruned))
        if group and length + own > PATH_CHARACTERS:
            yield group
            group, length = [], 0
        group.append(walk)
        groups[key] = group, length + own
    yield from (group for group, _ in groups.values())


def _walking(walks: Sequence[Walk]) -> Command:
    prefixes = [walk.prefix for walk in walks]
    folder = Path(os.path.commonpath([min(prefixes), max(prefixes)]))
    start = len(prefix_of(folder))
    pruned = (walk.prefix[start:] + path for walk in walks for path in walk.pruned)
    globs = ["--glob=!/" + re.sub(r"[][{}*?\\ ]", r"\\\g<0>", path) for path in pruned]
    # With a relative name other than `./`, rg misapplies the anchored rules of the folders above.
    operands = ["./"] if len(walks) == 1 else [walk.prefix[:-1] for walk in walks]
    return Command(folder, ["--hidden", "--glob=!.git", *globs, *_rule_flags(walks[0]), "--", *operands], walks)
