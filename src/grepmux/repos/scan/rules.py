"""A walk by ripgrep's ignore rules, for a machine without it and for ignore files that it misreads."""

import os
import re
from dataclasses import dataclass
from fnmatch import translate
from pathlib import Path

from anyio import from_thread

from grepmux.api.paths import depths_matched
from grepmux.repos.gitfiles import common_dir, git_dir_of
from grepmux.repos.scan.contents import read_part
from grepmux.repos.scan.walk import Walk, folders_above, prefix_of

RULE_FILES = (".rgignore", ".ignore", ".gitignore")
"""The strongest first. The repository's `info/exclude` and the user's own ignore file come after them."""
_GITIGNORE, _EXCLUDE, _USER = 2, 3, 4
_MAX_SIZE = 4 << 20


class _Rule:
    """One line of an ignore file. Unlike pathspec's patterns, it judges an entry and not the folders above it."""

    def __init__(self, line: str) -> None:
        self.ignores, self._folders_only = not line.startswith("!"), line.endswith("/")
        glob = line.removeprefix("!").removesuffix("/").replace("[^", "[!")
        self._is_anchored = "/" in glob
        parts = re.sub(r"\\([*?[])|\\(.)", lambda found: found[2] or f"[{found[1]}]", glob).lstrip("/").split("/")
        self._segments = [None if part == "**" else re.compile(translate(part)) for part in parts]

    def matches(self, parts: list[str], is_folder: bool) -> bool:
        if self._folders_only and not is_folder:
            return False
        if self._is_anchored:
            return len(parts) in depths_matched(self._segments, parts)
        return self._segments[0] is None or self._segments[0].match(parts[-1]) is not None


@dataclass(frozen=True, slots=True)
class _Rules:
    rank: int
    prefix: str
    last_first: list[_Rule]


def user_rule_file() -> str:
    """git's `core.excludesFile`."""
    home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    for config in (os.path.expanduser("~/.gitconfig"), f"{home}/git/config"):
        if found := re.search(r'(?im)^\s*excludesfile\s*=\s*"?([^"\r\n]+)', os.fsdecode(read_part(config, 1 << 16))):
            return os.path.expanduser(found[1].strip())
    return f"{home}/git/ignore"


def outer_rule_files(walk: Walk) -> list[tuple[int, str, str]]:
    """The rule files that may lie outside a walk's folder: each with its rank, and the folder that it rules."""
    if walk.tree is None:
        return []
    top = prefix_of(walk.tree[0])
    files = [
        (rank, folder, folder + name)
        for folder in folders_above(walk.prefix)
        for rank, name in enumerate(RULE_FILES)
        if rank != _GITIGNORE or folder.startswith(top)
    ]
    return [*files, (_EXCLUDE, top, f"{common_dir(walk.tree[1])}/info/exclude")]


def walked(walk: Walk) -> tuple[list[str], dict[str, str]]:
    """A walk's files, and by full name why others could not be listed. It runs in a worker thread."""
    files: list[str] = []
    troubles = {}
    outer = [*outer_rule_files(walk), (_USER, walk.prefix, user_rule_file())] if walk.obeys_git_rules else []
    pending, pruned = [("", _read_rules(outer))], frozenset(walk.pruned)
    while pending:
        from_thread.check_cancelled()
        folder, rules = pending.pop()
        try:
            with os.scandir(walk.prefix + folder) as listing:
                entries = {entry.name: entry for entry in listing}
        except FileNotFoundError:
            continue
        except OSError as error:
            troubles[(walk.prefix + folder).rstrip("/")] = error.strerror or str(error)
            continue
        if walk.obeys_rules and not entries.keys().isdisjoint((".git", *RULE_FILES)):
            rules = _rules_in(walk, folder, rules, is_top=".git" in entries)
        for name, entry in entries.items():
            path = folder + name + "/" * entry.is_dir(follow_symlinks=False)
            if name == ".git" or path in pruned or _is_ignored(walk.prefix + path, rules):
                continue
            if path.endswith("/"):
                pending.append((path, rules))
            elif entry.is_file(follow_symlinks=False):
                files.append(path)
    return files, troubles


def _rules_in(walk: Walk, folder: str, above: list[_Rules], *, is_top: bool) -> list[_Rules]:
    prefix = walk.prefix + folder
    files = [(rank, prefix, prefix + name) for rank, name in enumerate(RULE_FILES)]
    if is_top and (git_dir := git_dir_of(Path(prefix))):
        # git's rules stop at a nested repository. Where the root is in none, ripgrep lets them through.
        above = [rules for rules in above if walk.tree is None or rules.rank not in (_GITIGNORE, _EXCLUDE)]
        files.append((_EXCLUDE, prefix, f"{common_dir(git_dir)}/info/exclude"))
    files = [file for file in files if walk.obeys_git_rules or file[0] < _GITIGNORE]
    return sorted([*_read_rules(files), *above], key=lambda rules: rules.rank)


def _read_rules(files: list[tuple[int, str, str]]) -> list[_Rules]:
    found = []
    for rank, prefix, file in files:
        text = os.fsdecode(read_part(file, _MAX_SIZE)) if os.path.isfile(file) else ""
        lines = (re.sub(r"(?<!\\)\s+$", "", line) for line in text.removeprefix("\ufeff").split("\n")[::-1])
        if rules := [_Rule(line) for line in lines if line.strip("!/") and not line.startswith("#")]:
            found.append(_Rules(rank, prefix, rules))
    return sorted(found, key=lambda rules: rules.rank)


def _is_ignored(path: str, ordered: list[_Rules]) -> bool:
    for rules in ordered:
        parts = path[len(rules.prefix) :].removesuffix("/").split("/")
        for rule in rules.last_first:
            if rule.matches(parts, path.endswith("/")):
                return rule.ignores
    return False
