"""Pasted reports through the real `search` tool: how often it finds what the fix changed, and what a long one costs.

    python -m tests.bench.reports REPORTS.jsonl CLONES [--embedder none] [--only NAME...] [--speed]

CLONES has a git clone for each repository. `--speed` times the longest reports of one repository, cut to 4,000
characters, against short questions.
"""

import argparse
import statistics
import subprocess
from itertools import cycle
from pathlib import Path

import anyio

from tests.bench import harness
from tests.bench.labels import checked_out, read_reports, report_scores
from tests.bench.semantic import QUESTIONS

REPORT_CHARACTERS = 4000
SPEED_GOAL = 3
BYTES_GOAL = 8000


def server(tree, embedder):
    backends = {**harness.DEFAULT_BACKENDS, "semantic": {"embedder": embedder, "native": "all"}}
    return harness.server(tree, backends=backends, cache=harness.WORK / "cache-quality", config={"deadline": 300})


async def index(gateway, tree):
    reply = await gateway.call("semantic_index_semantic", path=str(tree))
    assert not reply.is_error, reply.text


async def results_in(clone, reports, embedder):
    def date(report):
        return int(subprocess.check_output(["git", "log", "-1", "--format=%ct", report.revision], cwd=clone))

    # In order of time, so that each checkout changes few files.
    reports, results = sorted(reports, key=date), []
    tree = checked_out(clone, reports[0].revision, harness.WORK)
    async with server(tree, embedder) as gateway:
        for report in reports:
            checked_out(clone, report.revision, harness.WORK)
            await index(gateway, tree)
            reply = await gateway.call("search", query=report.query, format="json")
            hits = [] if reply.is_error else reply.json()["hits"]
            shown = [(hit["path"], span["symbol"]) for hit in hits for span in hit["spans"]]
            results.append((report, [hit["path"] for hit in hits], list(dict.fromkeys(shown))))
            places = [place for place, hit in enumerate(hits, 1) if hit["path"] in report.files]
            print(report.name, places or (reply.text[:100] if reply.is_error else ""), flush=True)
    return results


async def speed(clone, reports, embedder):
    tree = checked_out(clone, reports[0].revision, harness.WORK)
    texts = sorted((report.query for report in reports), key=len)[-len(QUESTIONS) :]
    texts = [((text + "\n") * 9)[:REPORT_CHARACTERS] for text in texts]
    async with server(tree, embedder) as gateway:
        await index(gateway, tree)
        await harness.timed_call(gateway, "search", query="warm the model up")
        pairs = [
            [await harness.timed_call(gateway, "search", query=query) for query in pair]
            for pair in zip(texts, cycle(QUESTIONS))
        ]
        largest = max([len((await gateway.call("search", query=text)).text.encode()) for text in texts])
    harness.print_heading()
    title = f"A report of {REPORT_CHARACTERS:,} characters on {clone.name}"
    harness.print_row(f"{title}, against a question", *map(statistics.median, zip(*pairs, strict=True)), SPEED_GOAL)
    harness.print_row("Its largest reply, against the limit", largest, BYTES_GOAL, 1, unit="bytes")


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reports", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--embedder", choices=("local", "none"), default="local")
    parser.add_argument("--only", nargs="+", help="repositories")
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    reports, results = read_reports(options.reports), []
    for name in options.only or sorted({report.repository for report in reports}):
        arguments = options.clones / name, [one for one in reports if one.repository == name], options.embedder
        if options.speed:
            await speed(*arguments)
            return
        results += await results_in(*arguments)
    print(*report_scores(results), sep="\n")


if __name__ == "__main__":
    anyio.run(main)
