"""Replies and bare ripgrep, in one form that can be compared."""

import os
import re
import subprocess

from tests.support.programs import require


def rg_lines(root, *arguments):
    """`(path, line)` for what `rg -n --hidden` prints outside .git, sorted."""
    argv = [require("rg"), "--no-config", "-n", "--hidden", "--glob=!.git", "--null", "--no-heading", *arguments, "."]
    done = subprocess.run(argv, cwd=root, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    assert done.returncode in (0, 1), done.stderr
    return sorted((os.fsdecode(path), int(line)) for path, line in re.findall(rb"\./([^\0]*)\0(\d+):.*\n", done.stdout))


def lines_of(pages, repo=None):
    """`(path, line)` for each span of JSON pages, sorted, with repeats kept."""
    hits = [hit for page in pages for hit in page["hits"] if repo in (None, hit["repo"])]
    return sorted((hit["path"], span["start"]) for hit in hits for span in hit["spans"])


def paths_of(page):
    return [hit["path"] for hit in page["hits"]]


def states_of(page):
    return {backend["name"]: backend["state"] for backend in page["backends"]}


def cursor_in(text):
    found = re.search(r'cursor="([^"]+)"', text.partition("\n")[0])
    return found and found[1]


async def text_pages(gateway, tool, **arguments):
    pages = [(await gateway.call(tool, **arguments)).text]
    while cursor := cursor_in(pages[-1]):
        pages.append((await gateway.call(tool, **arguments, cursor=cursor)).text)
    return pages


def lines_in_text(pages):
    """`(location, line)` for each numbered line of text pages, sorted, with repeats kept."""
    found, place = [], None
    for line in (line for page in pages for line in page.split("\n")[1:]):
        if numbered := re.match(r"(\d+): ", line):
            found.append((place, int(numbered[1])))
        elif line and not line.startswith("(+"):
            place = line.partition("  (")[0]
    return sorted(found)
