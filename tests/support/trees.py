"""Folders and git repositories for tests to search."""

import os
import subprocess
from pathlib import Path

_IDENTITY = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]


def write_tree(folder, files):
    """Write `{path: text or bytes}` under `folder`, byte for byte."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        file = folder / os.fsdecode(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def git(folder, *args):
    done = subprocess.run(["git", *_IDENTITY, *map(str, args)], cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def git_repo(folder, files):
    """A repository with `files` committed on the branch `main`."""
    folder = write_tree(folder, files)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Start")
    return folder
