"""A warm search in a checkout against the same search in a local root of the same files.

python -m tests.bench.checkout [FILES]      # default: Python's standard library
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import anyio

from tests.bench.harness import print_heading, print_row, server, source_tree, standard_library, timed_call
from tests.support.trees import git, git_repo

_GOAL = 1.1
_ROUNDS = 151
_SEARCHES = {
    "rare name": {"query": "getaddrinfo"},
    "common word": {"query": "return", "mode": "literal"},
    "regex": {"query": r"\w+_timeout\s*=", "mode": "regex"},
    "no hits": {"query": "no such text @@", "mode": "literal"},
}


async def main(source):
    with tempfile.TemporaryDirectory() as work:
        root, host = Path(work, "local"), Path(work, "host")
        git_repo(shutil.copytree(source, root, ignore=shutil.ignore_patterns(".git")), {})
        git(work, "clone", "-q", "--bare", root, host / "acme/lib")
        checkout = {"url_template": f"{host.as_uri()}/{{repo}}", "deadline": 600}
        async with server(root, backends={"ripgrep": {}, "symbols": {}, "checkout": checkout}) as gateway:
            first = await timed_call(gateway, "search", query="getaddrinfo", repo="acme/lib")
            # With the host gone, a fetch would show in the reply.
            shutil.rmtree(host)
            print(f"{len(git(root, 'ls-files').splitlines()):,} files; the first call, with its clone: {first:.2f} s\n")
            print_heading()
            for name, arguments in _SEARCHES.items():
                await compare(gateway, name, arguments)


async def compare(gateway, name, arguments):
    seconds = {"acme/lib": [], "local": []}
    replies = [(await gateway.call("search", repo=repo, format="json", **arguments)).json() for repo in seconds]
    assert replies[0]["total"] == replies[1]["total"]
    assert replies[0].get("notes") == replies[1].get("notes")
    for number in range(_ROUNDS):
        # Each goes first in turn, as the second of a pair finds warmer caches.
        for repo in sorted(seconds, reverse=number % 2 == 0):
            seconds[repo].append(await timed_call(gateway, "search", repo=repo, **arguments))
    print_row(f"Checkout against root: {name}", *map(statistics.median, seconds.values()), _GOAL)


if __name__ == "__main__":
    anyio.run(main, source_tree(int(sys.argv[1])) if sys.argv[1:] else standard_library())
