"""The projects that the recorded answers and the live tests are about.

`python -m tests.plugins.opengrok.sample FOLDER` writes them into the source root of a real OpenGrok.
"""

import os
import subprocess
import sys
from pathlib import Path

CLIENT = """\
import os


class Client:
    def send(self, request):
        return parseConfig(request.path)


def parseConfig(path):
    return load_config(path, retries=3)
"""

PROJECTS = {
    "shop": {
        "src/net/client.py": CLIENT,
        "src/use.py": 'if a < b & c: parseConfig("x")\r\nreturn 41\r\n',
        "src/main.cpp": "#include <vector>\nstd::vector<int> v;\nint f() { ptr->next = a != b; }\n",
        "net/src/notes.txt": 'path to parseConfig\nmask 0xFF v1.5 1.2.3 "quoted"\nrun --dry-run, a OR b: 404 src/net\n',
        ".gitignore": "build\n",
        "odd/feed.txt": "one\n\f\ntwo\nafter_feed\n",
        "odd/tail.txt": "first\nlast_line ends here",
        "odd/latin.py": b"# caf\xe9\ndef latin_fn(): return 'd\xe9j\xe0'\n",
        "odd/wide.txt": "wide_word here\n".encode("utf-16"),
        "odd/greek.txt": "words: ΟΔΟΣ größe 東京タワー\n",
        "odd/a b#c%20;d?.txt": "odd_name\n",
        "odd/-dash: é.txt": "odd_name\n",
        "odd/emoji.txt": "🚀 lift_off\n",
        "odd/shop.1": ".TH SHOP 1\n.SH NAME\n see open_shop(now) here\n",
        "odd/logo.png": b"\x89PNG\r\n\x1a\n\0\0odd_name",
    },
    "tools": {
        "test_client.py": "self.client.get(url)\n# and or not\n",
        "deep/er/run.sh": "#!/bin/sh\necho parseConfig\n",
    },
    # Over 100 files, each with over 10 matches: old servers cut such a result short without saying so.
    "bulk": {f"f{file:03}.txt": "".join(f"common line {line}\n" for line in range(12)) for file in range(104)},
}

COMMITS = {
    "shop": [
        ("2024-01-02T03:04:05+00:00", "Open the shop", {**PROJECTS["shop"], "src/net/client.py": CLIENT[:-12] + ")\n"}),
        ("2024-03-04T05:06:07+00:00", "Retry the load\n\nIt fails on <slow> disks.", {"src/net/client.py": CLIENT}),
    ]
}
"""Oldest first: the date, the message and the files written."""

AUTHOR = ("Sample", "sample@example.com")


def write_projects(source_root):
    for project, files in PROJECTS.items():
        folder = Path(source_root, project)
        for date, message, changed in COMMITS.get(project, [(None, None, files)]):
            for path, content in changed.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())
            if message:
                _commit(folder, date, message)


def _commit(folder, date, message):
    who = dict(zip(("NAME", "EMAIL", "DATE"), (*AUTHOR, date), strict=True))
    env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in who.items()}
    for args in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-q", "-m", message]):
        subprocess.run(["git", "-c", "core.autocrlf=false", *args], cwd=folder, env=os.environ | env, check=True)


if __name__ == "__main__":
    write_projects(sys.argv[1])
