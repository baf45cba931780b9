"""NDCG@10 of the real `search` tool on labelled questions, by category, beside ripgrep's keyword ranking.

    python -m tests.bench.quality LABELS.jsonl REPOSITORIES [--embedder none] [--opengrok] [--cache DIR]

REPOSITORIES has a git clone for each `name` in the labels; `tests/bench/labels.py` describes their format.
"""

import argparse
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean

import anyio

from grepmux.api import decode, is_binary
from tests.bench.harness import WORK, server
from tests.bench.labels import DEPTH, by_repository, checked_out, read_labels
from tests.plugins.opengrok.double import OpenGrokDouble

COLUMNS = {
    "ripgrep": {"mode": "semantic", "backends": "ripgrep"},
    "semantic": {"mode": "semantic", "backends": "semantic"},
    "merged": {"mode": "semantic"},
    "merged, mode=auto": {},
}


async def score(gateway, question, arguments):
    reply = await gateway.call("search", query=question.query, limit=DEPTH, format="json", **arguments)
    if reply.is_error:
        print(f"failed: {question.query}: {reply.text}")
        return 0.0
    assert reply.json()["complete"], reply.text[:500]
    rights = []
    for hit in reply.json()["hits"]:
        best = next(((span["start"], span["end"]) for span in hit["spans"]), None)
        rights.append(question.accepts(f"{question.root}/{hit['path']}".lstrip("/"), best))
    return question.ndcg(rights)


def texts_in(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and ".git" not in file.parts)
    contents = {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
    return {path: decode(data) for path, data in contents.items() if not is_binary(data)}


async def scores_in(folder, questions, columns, options):
    backends = {"ripgrep": {}, "symbols": {}, "semantic": {"embedder": options.embedder, "native": "all"}}
    with ExitStack() as stack:
        if options.opengrok:
            double = stack.enter_context(OpenGrokDouble({"mirror": texts_in(folder)}))
            backends["opengrok"] = {"url": double.url, "repos": {"mirror": folder.name}}
        async with server(folder, backends=backends, cache=options.cache, config={"deadline": 120}) as gateway:
            (await gateway.call("semantic_index_semantic", path=str(folder))).json()
            return [[await score(gateway, question, how) for how in columns.values()] for question in questions]


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("repositories", type=Path)
    parser.add_argument("--embedder", choices=("local", "none"), default="local")
    parser.add_argument("--opengrok", action="store_true", help="also merge an OpenGrok double that has the same files")
    parser.add_argument("--cache", type=Path, default=WORK / "cache-quality", help="keeps the indexes between runs")
    options = parser.parse_args()
    columns = {"opengrok": {"mode": "semantic", "backends": "opengrok"}} | COLUMNS if options.opengrok else COLUMNS
    by_category = {}
    for (name, root), questions in by_repository(read_labels(options.labels)).items():
        tree = checked_out(options.repositories / name, questions[0].revision, WORK)
        rows = await scores_in(tree / root, questions, columns, options)
        for question, row in zip(questions, rows, strict=True):
            by_category.setdefault(question.category, []).append(row)
    by_category = {**dict(sorted(by_category.items())), "all": [row for rows in by_category.values() for row in rows]}
    print(f"| Category | Questions | {' | '.join(columns)} |\n{'|---' * (len(columns) + 2)}|")
    for category, rows in by_category.items():
        means = (f"{fmean(column):.3f}" for column in zip(*rows, strict=True))
        print(f"| {category} | {len(rows)} | {' | '.join(means)} |")


if __name__ == "__main__":
    anyio.run(main)
