"""How well `symbol` finds references, against labels from language servers or compilers.

    python -m tests.bench.references LABELS.jsonl CORPORA [--lsp] [--misses] [--package NAME]

A label has `package`, `version`, `root`, `name`, `path`, `line`, `ambiguous`, `references` and `indirect`.
CORPORA holds each package as `<last part of its name>-<version>`. `indirect` lines count neither way.
"""

import argparse
import json
import os
import tempfile
from itertools import groupby
from pathlib import Path
from statistics import mean

import anyio

from grepmux.testing.client import connect

MEASURES = ("recall", "precision", "ambiguous precision", "sure precision", "sure recall")


async def shown(gateway, row):
    """The certainty of each reference line, from all pages."""
    for name in (f"{row['path']}#{row['name']}", row["name"]):
        arguments = {"name": name, "show": "references", "limit": 100}
        pages = (
            [] if (await gateway.call("symbol", **arguments)).is_error else await gateway.pages("symbol", **arguments)
        )
        assert not any("the index answered" in own.get("detail", "") for page in pages for own in page["backends"])
        spans = ((hit["path"], span) for page in pages for hit in page["hits"] for span in hit["spans"])
        lines = {(path, span["start"]): span.get("certainty") for path, span in spans if span["role"] == "reference"}
        if lines:
            break
    return lines


def score(row, lines):
    true = {tuple(place) for place in row["references"]}
    neutral = ({tuple(place) for place in row["indirect"]} | {(row["path"], row["line"])}) - true
    counted = lines.keys() - neutral
    sure = {place for place in counted if lines[place] == "sure"}
    precision = len(counted & true) / len(counted) if counted else 0
    measures = (
        len(counted & true) / len(true),
        precision,
        precision if row["ambiguous"] else None,
        len(sure & true) / len(sure) if sure else None,
        len(sure & true) / len(true),
    )
    misses = {"lost": true - counted, "wrongly sure": sure - true, "not sure": (true & counted) - sure}
    return measures, misses | {"false": counted - sure - true}


def summary(title, scores):
    columns = ([value for value in column if value is not None] for column in zip(*scores, strict=True))
    means = (f"{name} {mean(column):.3f}" for name, column in zip(MEASURES, columns, strict=True) if column)
    print(f"{title} ({len(scores)} names): {', '.join(means)}", flush=True)


async def measure(options):
    rows = [json.loads(line) for line in options.labels.read_text().splitlines()]
    everything = []
    for (package, version, root), own in groupby(rows, lambda row: (row["package"], row["version"], row["root"])):
        if options.package not in package:
            continue
        folder, scores = options.corpora / f"{package.rpartition('/')[2]}-{version}" / root, []
        backends = {"symbols": {}, "ripgrep": {}} | ({"lsp": {}} if options.lsp else {})
        async with connect(folder, backends=backends, config={"deadline": 600}) as gateway:
            for row in own:
                measures, misses = score(row, await shown(gateway, row))
                scores.append(measures)
                for kind, places in misses.items() if options.misses else ():
                    for path, line in sorted(places)[:3]:
                        text = (folder / path).read_text(errors="replace").split("\n")[line - 1].strip()[:110]
                        print(f"  {row['name']} {kind} ({len(places)}) {path}:{line} {text}")
        summary(package, scores)
        everything += scores
    summary("all", everything)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--lsp", action="store_true", help="let the language servers on PATH judge")
    parser.add_argument("--misses", action="store_true", help="print the first wrong lines of each name")
    parser.add_argument("--package", default="", help="only the packages whose name holds this")
    with tempfile.TemporaryDirectory() as cache:
        os.environ.setdefault("GREPMUX_CACHE_DIR", cache)
        anyio.run(measure, parser.parse_args())
