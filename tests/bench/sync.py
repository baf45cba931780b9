"""`sync` with 200 repositories of real source, from `git http-backend` behind a password on loopback.

python -m tests.bench.sync [REPOSITORIES] [--times-only]

It checks that they stay current through a kill in mid-fetch and a force-push, and then times a warm search of all
against one `rg` scan of them. The host and the cache are kept, so a second run is much shorter.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from functools import partial

import anyio

from tests.bench.harness import (
    WORK,
    cpu_seconds,
    medians,
    print_heading,
    print_row,
    resident_mb,
    server,
    server_process,
    source_tree,
    timed_call,
    timed_run,
)
from tests.plugins.checkout.server import PASSWORD, GitServer
from tests.support.trees import git, git_repo, write_tree
from tests.support.waiting import until

_GOAL = 0.5
_MARK = "marked by the benchmark"
_SEARCHES = {
    "rare name": ({"query": "getaddrinfo"}, ["getaddrinfo"]),
    "regex": ({"query": r"socket_timeout\s*=", "mode": "regex"}, [r"socket_timeout\s*="]),
    "no hits": ({"query": "no such text @@", "mode": "literal"}, ["-F", "no such text @@"]),
}


def make_host(folder, count):
    tree = source_tree(20_000)
    files = sorted(path for path in tree.rglob("*") if path.is_file() and ".git" not in path.parts)
    repos = [folder / f"acme/repo{number:03}" for number in range(count)]
    for number, repo in enumerate(repos):
        if not (repo / ".git/refs/heads/main").exists():
            own = files[number * len(files) // count : (number + 1) * len(files) // count]
            git_repo(repo, {str(file.relative_to(tree)): file.read_bytes() for file in own})
    return repos


def mark(repos, word, *options):
    for repo in repos:
        git(write_tree(repo, {"mark.txt": f"{_MARK} {word}\n"}), "add", "mark.txt")
        git(repo, "commit", "-q", "-m", word, *options)


async def wait_for(gateway, word, count):
    """Seconds until a complete search finds the word in `count` repositories."""
    started = time.monotonic()
    with anyio.fail_after(1800):
        while True:
            reply = await gateway.call("search", query=word, mode="literal", output="files", format="json")
            if not reply.is_error and reply.json()["complete"] and reply.json()["total"]["files"] == count:
                return time.monotonic() - started
            await anyio.sleep(1)


async def main(count, times_only):
    work = WORK / f"sync{count}"
    repos, cache = make_host(work / "host", count), work / "cache"
    with GitServer(work / "host") as host:
        # The address is part of a clone's name, so the kept cache knows the host by one that stays.
        rewrite = {"COUNT": "1", "KEY_0": f"url.{host.template().format(repo='')}.insteadOf", "VALUE_0": "bench:"}
        os.environ.update({f"GIT_CONFIG_{name}": value for name, value in rewrite.items()})
        if not times_only:
            await check_currency(host, repos, cache)
        async with server(backends=syncing(host, 100_000), cache=cache) as gateway:
            await wait_for(gateway, _MARK, count)
            await until_quiet(server_process())
            trees = sorted(cache.glob("repos/.grepmux/*/trees/synced"))
            await time_searches(gateway, trees)
            print(f"The gateway takes {resident_mb(server_process()):,.0f} MB, and its cache {disk_mb(cache)} MB")


def syncing(host, minutes):
    checkout = {"url_template": "bench:{repo}", "api_url": f"{host.url}/api/v3", "token": PASSWORD}
    return {"ripgrep": {}, "symbols": {}, "checkout": checkout | {"sync": ["acme/*"], "sync_minutes": minutes}}


async def check_currency(host, repos, cache):
    backends, word, tenth = syncing(host, 0.02), os.urandom(4).hex(), repos[::10]
    mark(repos, f"{word}a")
    async with server(backends=backends, cache=cache) as gateway:
        print(f"All {len(repos)} are current after {await wait_for(gateway, f'{word}a', len(repos)):.0f} s", flush=True)
    mark(repos, f"{word}b")
    await kill_in_mid_fetch(host, backends, cache)
    mark(tenth, f"{word}c", "--amend")
    async with server(backends=backends, cache=cache) as gateway:
        seconds = await wait_for(gateway, f"{word}c", len(tenth))
        seconds += await wait_for(gateway, f"{word}b", len(repos) - len(tenth))
    print(f"All are current again {seconds:.0f} s after a kill in mid-fetch and a force-push to a tenth\n", flush=True)


async def kill_in_mid_fetch(host, backends, cache):
    host.holding = True
    config = write_tree(cache.parent, {"backends.yaml": json.dumps({"backends": backends})}) / "backends.yaml"
    argv = [sys.executable, "-m", "grepmux", "search", "anything", "--config", config]
    with subprocess.Popen(argv, cwd=os.sep, env={**os.environ, "GREPMUX_CACHE_DIR": str(cache)}) as killed:
        await until(host.held.is_set, 300)
        killed.kill()
    host.holding = False


async def until_quiet(pid):
    """Indexes are built in the background."""
    busy = -1.0
    while (now := cpu_seconds(pid)) - busy > 0.05:
        busy = now
        await anyio.sleep(3)


async def time_searches(gateway, trees):
    print_heading()
    for name, (arguments, flags) in _SEARCHES.items():
        scan = ["rg", "-n", "--no-ignore", "--hidden", *flags, *trees]
        pair = await medians(partial(timed_call, gateway, "search", **arguments), partial(timed_run, scan))
        print_row(f"{len(trees)} synced repositories: {name}", *pair, _GOAL)


def disk_mb(folder):
    return subprocess.check_output(["du", "-sm", folder], text=True).split()[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("repositories", type=int, nargs="?", default=200)
    parser.add_argument("--times-only", action="store_true", help="after a whole run, skip the kill and the force-push")
    given = parser.parse_args()
    anyio.run(main, given.repositories, given.times_only)
