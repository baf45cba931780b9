"""Searches that are paged to their end, and ripgrep's answer to compare them with."""

import json
import subprocess

from tests.support.programs import require


async def every_page(gateway, tool="search", **arguments):
    return await gateway.pages(tool, **{"limit": 200, **arguments})


async def every_line(gateway, **arguments):
    """Sorted, with any repeats. Every page must call itself complete."""
    pages = await every_page(gateway, **arguments)
    assert all(page["complete"] for page in pages), pages[-1]["backends"]
    hits = (hit for page in pages for hit in page["hits"])
    return sorted((hit["repo"], hit["path"], span["start"]) for hit in hits for span in hit["spans"])


def ripgrep_lines(folder, repo, query, mode, case):
    """None if ripgrep refuses the query."""
    options = ["--json", "--hidden", "--no-ignore", "--no-config", "--crlf", "-s" if case == "sensitive" else "-i"]
    command = [require("rg"), *options, *(["-F"] if mode == "literal" else []), "-e", query, "."]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    if done.returncode > 1:
        return None
    found = (event["data"] for event in map(json.loads, done.stdout.splitlines()) if event["type"] == "match")
    return sorted((repo, match["path"]["text"].removeprefix("./"), match["line_number"]) for match in found)
