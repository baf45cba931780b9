"""The double's commits, and its answers about them."""

import hashlib
import html
from dataclasses import dataclass
from datetime import datetime

from tests.plugins.opengrok.sample import AUTHOR

_WHO = "{} <{}>".format(*AUTHOR)


@dataclass
class Commit:
    date: datetime
    message: str
    files: dict
    """What it wrote, by `/project/path`."""

    @property
    def revision(self):
        return hashlib.sha1(f"{self.date}{self.message}".encode()).hexdigest()

    @property
    def java_date(self):
        return self.date.strftime("%a %b %d %H:%M:%S UTC %Y")

    @property
    def line(self):
        return f"{self.revision} {self.java_date} {_WHO} {self.message}\n\n"

    def touches(self, key):
        return any(f"{name}/".startswith(key.rstrip("/") + "/") for name in self.files)


def history(commits, params):
    start, most = int(params.get("start", 0)), int(params.get("max", 1000))
    entries = [
        {
            "revision": commit.revision,
            "date": int(commit.date.timestamp() * 1000),
            "author": _WHO,
            "tags": None,
            "message": commit.message,
            "files": sorted(commit.files) if params.get("withFiles") == "true" else [],
        }
        for commit in commits[start : start + most]
    ]
    return {"entries": entries, "start": start, "count": most, "total": len(commits)}


def annotation(commits, key):
    """A line belongs to the oldest commit whose version of the file has it."""
    rows = []
    for line in commits[0].files[key].splitlines():
        version, commit = next((n, c) for n, c in enumerate(commits[::-1], 1) if line in c.files[key].splitlines())
        said = f"changeset: {commit.revision}\nsummary: {commit.message}\nuser: {_WHO}\ndate: {commit.java_date}"
        row = {"revision": commit.revision, "author": AUTHOR[0], "description": said}
        rows.append({**row, "version": f"{version}/{len(commits)}"})
    return rows


def page(commits):
    """The table on a history page."""
    rows = ""
    for commit in commits:
        short, message = commit.revision[:8], html.escape(commit.message).replace("\n", "<br/>")
        rows += f"<tr><td>{short}</td><td>{commit.date:%d-%b-%Y}</td>\n<td>{html.escape(_WHO)}</td>\n"
        rows += f'<td><a name="{short}"></a><p class="rev-message-full">{message}</p></td>\n</tr>'
    return f'<table class="src" id="revisions"><thead><tr><th>Revision</th></tr></thead><tbody>{rows}</tbody></table>'
