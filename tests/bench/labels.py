"""Labelled questions, and NDCG@10 against them.

A labels file has one JSON object a line: `name` (the repository's folder), `root` (the folder in it to search, or
null), `category`, `query`, `relevant` and `secondary` (paths from the repository's top), and `spans`, which narrows
some of those paths to lines. `revision` is the commit that the labels are of.

A file of reports has `id`, `repo` (owner and folder), `revision`, `query`, the `files` that the fix changed and, where
they are known, its `functions` as pairs of a path and a dotted name.
"""

import json
import subprocess
from dataclasses import dataclass
from math import inf, log2
from pathlib import Path
from statistics import fmean

DEPTH = 10


@dataclass(frozen=True)
class Label:
    primary: bool
    first: float = 1
    last: float = inf


@dataclass(frozen=True)
class Labelled:
    source: str
    repository: str
    revision: str
    root: str
    category: str
    query: str
    labels: dict[str, Label]

    def accepts(self, path, span=None):
        """Whether a hit is right. One without a span, `(start, end)`, stands for its whole file."""
        label = self.labels.get(path)
        return label is not None and (span is None or (span[0] <= label.last and label.first <= span[1]))

    def ndcg(self, rights):
        """`rights` says of each hit in turn whether it is right. Every label has the same gain."""
        gained = sum(1 / log2(place + 2) for place, right in enumerate(rights[:DEPTH]) if right)
        return gained / sum(1 / log2(place + 2) for place in range(min(DEPTH, len(self.labels))))


def read_labels(path: Path) -> list[Labelled]:
    questions = []
    for row in map(json.loads, filter(str.strip, path.read_text(encoding="utf-8").splitlines())):
        lines = {(span["kind"], span["index"]): (span["start_line"], span["end_line"]) for span in row["spans"]}
        labels = {
            file: Label(kind == "relevant", *lines.get((kind, index), ()))
            for kind in ("secondary", "relevant")
            for index, file in enumerate(row[kind])
        }
        place = row["name"], row.get("revision", "HEAD"), row["root"] or ""
        questions.append(Labelled(path.stem, *place, row["category"], row["query"], labels))
    return questions


@dataclass(frozen=True)
class LabelledReport:
    name: str
    repository: str
    revision: str
    query: str
    files: tuple[str, ...]
    functions: frozenset[tuple[str, str]]


def read_reports(path: Path) -> list[LabelledReport]:
    return [
        LabelledReport(
            *(row["id"], row["repo"].partition("/")[2], row["revision"], row["query"], tuple(row["files"])),
            frozenset(map(tuple, row.get("functions") or ())),
        )
        for row in map(json.loads, filter(str.strip, path.read_text(encoding="utf-8").splitlines()))
    ]


def report_scores(results):
    """`results` has each report with its ranked paths and its shown (path, dotted name) pairs. Gives lines to print."""
    groups = {
        "Python": [one for one in results if all(path.endswith(".py") for path in one[0].files)],
        "all languages": results,
    }
    for title, group in filter(lambda pair: pair[1], groups.items()):
        found = [fmean(not set(report.files).isdisjoint(paths[:top]) for report, paths, _ in group) for top in (1, 5)]
        yield f"{title} ({len(group)}): a changed file is first for {found[0]:.1%}, in five for {found[1]:.1%}"
    if known := [not report.functions.isdisjoint(shown[:DEPTH]) for report, _, shown in results if report.functions]:
        yield f"with labelled functions ({len(known)}): one is among the first ten definitions for {fmean(known):.1%}"


def by_repository(questions):
    groups = {}
    for question in questions:
        groups.setdefault((question.repository, question.root), []).append(question)
    return groups


def checked_out(clone, revision, work):
    """A work tree of the clone below `work`, at this revision. The clone itself is left alone."""
    tree = work / "labelled" / clone.name
    if not tree.exists():
        subprocess.run(["git", "clone", "--quiet", "--shared", "--no-checkout", clone, tree], check=True)
    subprocess.run(["git", "checkout", "--quiet", "--force", "--detach", revision], cwd=tree, check=True)
    return tree.resolve()
