"""A warm question on 20,000 files against one `rg` scan, and the whole server's memory. Linux only.

    python -m tests.bench.semantic [--embedder local]

With `--embedder local` the large tree is embedded first, which takes one core a long time, once.
"""

import argparse
import itertools
from functools import partial

import anyio

from tests.bench import harness

QUESTIONS = (
    "where are credentials dropped on a redirect",
    "how is a gzip header parsed",
    "retry a request with exponential backoff",
    "verify the certificate chain of a server",
    "convert a date to another time zone",
    "how does the scheduler pick the next task to run",
    "escape special characters in html attributes",
    "merge two sorted lists into one",
    "what happens when the connection is closed by the peer",
    "create a temporary file and remove it afterwards",
    "check that the value is not an error",
    "split a command line into arguments",
)
SPEED_GOAL = 0.5
MEMORY_GOAL_MB = 400


def indexed_server(tree, embedder):
    backends = {**harness.DEFAULT_BACKENDS, "semantic": {"embedder": embedder, "native": "all"}}
    return harness.server(tree, backends=backends, cache=harness.cache_for(tree))


async def speed(embedder):
    tree, questions = harness.source_tree(20_000), itertools.cycle(QUESTIONS)
    async with indexed_server(tree, embedder) as gateway:
        (await gateway.call("semantic_index_semantic", path=str(tree))).json()
        own, baseline = await harness.medians(
            lambda: harness.timed_call(gateway, "search", query=next(questions)),
            partial(harness.bare_rg, tree, "-F", QUESTIONS[0]),
            rounds=len(QUESTIONS) - 1,
        )
        harness.print_row(f"Warm question, 20,000 files, embedder {embedder}", own, baseline, SPEED_GOAL)


async def memory():
    tree = harness.standard_library()
    async with indexed_server(tree, "local") as gateway:
        (await gateway.call("semantic_index_semantic", path=str(tree))).json()
        for question in QUESTIONS:
            reply = (await gateway.call("search", query=question, format="json")).json()
            assert not any(backend["detail"] for backend in reply["backends"]), reply["backends"]
        used = harness.resident_mb(harness.server_process())
        harness.print_row("Server and model, standard library, against the limit", used, MEMORY_GOAL_MB, 1, unit="MB")


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--embedder", choices=("none", "local"), default="none", help="for the large tree")
    options = parser.parse_args()
    harness.print_heading()
    await speed(options.embedder)
    await memory()


if __name__ == "__main__":
    anyio.run(main)
