"""The files that decide which files a repository has, where no watch of its folders sees them change."""

import os
import stat
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from grepmux.repos.gitfiles import common_dir, git_dir_of
from grepmux.repos.scan.rules import RULE_FILES, user_rule_file
from grepmux.repos.scan.stamps import Stamp, is_settled, stamp_from

RULE_NAMES = frozenset({*RULE_FILES, ".git"})
"""Inside a tree, a change to a file of such a name can change the file set."""


class RuleStates(dict[str, object]):
    """Each file is looked at when it is first asked for, so that many roots share the files above them."""

    def __missing__(self, path: str) -> object:
        state = self[path] = _state_of(path)
        return state


def rule_files(root: Path, nested_clones: Iterable[str]) -> list[str]:
    """They need not exist. The root is among them, since it can be replaced."""
    config_home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    files = [str(root), user_rule_file(), f"{config_home}/git/config", os.path.expanduser("~/.gitconfig")]
    files += [os.path.join(above, name) for above in root.parents for name in (*RULE_FILES, ".git")]
    for git_dir in filter(None, map(git_dir_of, [root, *(root / clone for clone in nested_clones if clone)])):
        files += [f"{git_dir}/index", f"{common_dir(git_dir)}/info/exclude"]
    # Roots that lie side by side share most of these, and then compare them by identity.
    return list(map(sys.intern, files))


def remembered(files: Iterable[str]) -> dict[str, object]:
    """States to compare later ones with. A stamp that has not settled proves nothing, so it equals no other."""
    started, states = time.time_ns(), {file: _state_of(file) for file in files}
    return {
        file: object() if own and len(own) == 4 and not is_settled(own, started) else own
        for file, own in states.items()
    }


def _state_of(path: str) -> Stamp | tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    if stat.S_ISDIR(status.st_mode):
        return status.st_dev, status.st_ino, status.st_mode
    return stamp_from(status)
