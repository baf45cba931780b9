"""Labelled questions, and NDCG@10 against them.

A labels file has one JSON object a line: `name` (the repository's folder), `root` (the folder in it to search, or
null), `category`, `query`, `relevant` and `secondary` (paths from the repository's top), and `spans`, which narrows
some of those paths to lines.
"""

import json
from dataclasses import dataclass
from math import inf, log2
from pathlib import Path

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
        questions.append(Labelled(path.stem, row["name"], row["root"] or "", row["category"], row["query"], labels))
    return questions


def by_repository(questions):
    groups = {}
    for question in questions:
        groups.setdefault((question.repository, question.root), []).append(question)
    return groups
