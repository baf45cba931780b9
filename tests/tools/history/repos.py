"""Small git histories."""

import pytest

from tests.support.trees import git, write_tree

ADD = "def add(a, b):\n    total = a + b\n    check(total)\n    return total\n"
SUB = "def sub(a, b):\n    return a - b\n"
CART = "class Cart:\n    def add(self, item):\n        self.items.append(item)\n"


def commit(root, message, files=None, date="2024-01-01"):
    git(write_tree(root, files or {}), "add", "-A")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", f"{date}T12:00:00Z")
        git(root, "commit", "-q", "--allow-empty", "-m", message)
    return git(root, "rev-parse", "HEAD")


def new_repo(folder):
    git(write_tree(folder, {}), "init", "-q", "-b", "main")
    return folder
