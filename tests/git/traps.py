"""A repository whose configuration names a program wherever it can, and a way to see that nothing was written."""

import os
import shutil

from tests.support.trees import git, write_tree

_PROGRAM_KEYS = (
    "core.fsmonitor core.pager core.sshCommand diff.external diff.trap.textconv diff.trap.command gpg.program "
    "filter.trap.clean filter.trap.smudge filter.od=d.clean filter.od=d.process"
)


def set_traps(root):
    """Returns the file that appears if one of the programs runs. Use git in `root` no more after this."""
    sprung, program = root.parent / "sprung", root.parent / "trap.sh"
    program.write_text(f'#!/bin/sh\necho "$0 $@" >> "{sprung}"\n')
    program.chmod(0o755)
    write_tree(root, {".git/info/attributes": "* filter=trap diff=trap\n*.txt filter=od=d\n"})
    (root / ".git/hooks").mkdir(exist_ok=True)
    for hook in ("post-checkout", "post-index-change", "reference-transaction"):
        (root / ".git/hooks" / hook).symlink_to(program)
    settings = {"filter.trap.required": "true", "log.showSignature": "true", "blame.ignoreRevsFile": "absent"}
    settings |= {"color.ui": "always", "diff.noprefix": "true", "diff.orderFile": "absent", "format.pretty": "oneline"}
    for key, value in {**dict.fromkeys(_PROGRAM_KEYS.split(), program), **settings}.items():
        git(root, "config", key, value)
    return sprung


def state_of(folder):
    """Changes whenever anything below `folder` is written."""
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in (folder, *folder.rglob("*"))}


def _change_unseen(file):
    before = file.stat()
    file.write_bytes(file.read_bytes().swapcase())
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


DAMAGE = {
    "file deleted": lambda file: file.unlink(),
    "folder deleted": lambda file: shutil.rmtree(file.parent),
    "changed with its size and time kept": _change_unseen,
    "file added": lambda file: shutil.copy(file, file.with_name("stray.py")),
}
"""What may happen to a file in the cache."""
