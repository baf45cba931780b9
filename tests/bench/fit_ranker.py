"""Fits the semantic ranker's weights, and prints NDCG@10 with each repository held out in turn.

    python -m tests.bench.fit_ranker REPOSITORIES LABELS.jsonl... [--check LABELS.jsonl] [--cache DIR] [--write]

REPOSITORIES has a git checkout for each `name` in the labels. A file's score is a weighted sum of signals; the weights
minimise a softmax loss over each question's candidates. Each mix of evidence (history, vectors) is fitted apart.
"""

import argparse
import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np

from grepmux.api import Source, decode, is_binary, split_lines
from grepmux.index.parsing.languages import BUILT_IN
from grepmux.index.parsing.parser import Parser
from grepmux_semantic.embedding.matrix import FileVectors, Matrix, Similarity, quantized
from grepmux_semantic.embedding.onnx_model import OnnxModel
from grepmux_semantic.embedding.passages import chunks_of, summary_of
from grepmux_semantic.embedding.selection import files_to_embed
from grepmux_semantic.embedding.tier import vector_key
from grepmux_semantic.lexical.analysis import Analyser
from grepmux_semantic.lexical.corpus import SEGMENT_FILES, Corpus, IndexedFile, Segment
from grepmux_semantic.lexical.history import LOG, History
from grepmux_semantic.lexical.parsed_text import ParsedText
from grepmux_semantic.ranking.candidates import RepoView, choose
from grepmux_semantic.ranking.pool import Pool
from grepmux_semantic.ranking.question import Question
from grepmux_semantic.ranking.ranker import WEIGHTS, Ranking, evidence_in
from grepmux_semantic.settings import SemanticSettings
from grepmux_semantic.store import Store
from tests.bench.labels import Labelled, by_repository, read_labels

SHRINKAGE = 30
COMMIT_WEIGHT = 0.6
"""A commit's files are a rougher label than a question's."""

BOUNDS = {
    # What the labels hardly cover: they name source files, in folders with few others, by words that they hold.
    "test": (1.5, np.inf),
    "docs": (1.2, np.inf),
    "generated": (2.5, np.inf),
    "aside": (0.5, np.inf),
    "asked_for": (1.0, 1.0),
    "defines": (0.7, np.inf),
    "defines_the_name": (12.0, np.inf),
    "chunk_holds_all": (1.0, np.inf),
    "near_for_unmatched": (60, np.inf),
    # What one repository alone teaches, and so may only break ties.
    "other_platform": (0, 1.5),
    "old_version": (0, 1.5),
}


class Embeddings:
    """The default model, behind the store that a gateway would use."""

    def __init__(self, cache):
        self._name = SemanticSettings().model_name
        self._model, self._store = OnnxModel(self._name), Store(cache / "semantic")

    def question(self, text):
        return self._model.embed([text]).vectors[0]

    def matrix(self, entries, parses, passages_of):
        files = {}
        for path, key in entries:
            passages = passages_of(path, parses[path])
            keys = {text: vector_key(self._name, text) for text in passages.values()}
            stored = self._store.get(list(keys.values()))
            made = {at: quantized(self.question(text)[None]).tobytes() for text, at in keys.items() if at not in stored}
            self._store.put(made)
            rows = [np.frombuffer(stored.get(keys[text]) or made[keys[text]], np.int8) for text in passages.values()]
            files[path] = FileVectors(key, np.array(list(passages), np.int32), np.array(rows, np.int8))
        return Matrix(files)


@dataclass
class Example:
    question: Labelled
    whole_repository: bool
    signals: dict
    targets: np.ndarray
    rights: np.ndarray
    eligible: np.ndarray


def read_drafts(folder):
    parser, parses = Parser(BUILT_IN), {}
    for path in os.fsdecode(subprocess.check_output(["git", "ls-files", "-z"], cwd=folder)).split("\0"):
        file = folder / path
        if file.is_file() and not file.is_symlink() and not is_binary(data := file.read_bytes()):
            text = decode(data)
            parses[path] = ParsedText.of(path, Source("", text, parser.parse(path, text)))
    return parses


def examples_of(folder, root, questions, parses, embeddings):
    """With `embeddings`, for every combination of evidence. Without, for those that need no vectors."""
    prefix = f"{root}/" if root else ""
    parses = {path.removeprefix(prefix): parsed for path, parsed in parses.items() if path.startswith(prefix)}
    records = dict(zip(parses, map(Analyser().analyse, parses.values()), strict=True))
    entries = [IndexedFile(path, key) for key, path in enumerate(records)]
    groups = [entries[start : start + SEGMENT_FILES] for start in range(0, len(entries), SEGMENT_FILES)]
    corpus = Corpus().updated((), [Segment(group, [records[path][0] for path, _ in group]) for group in groups])
    histories = [History(), History(os.fsdecode(subprocess.check_output(LOG, cwd=folder / root)))]
    if embeddings:
        summarised, chunked = files_to_embed(corpus, SemanticSettings().max_vectors)
        summaries = embeddings.matrix(summarised, parses, summary_of)
        chunks = embeddings.matrix(chunked, parses, partial(chunks_of, as_code=False))
    for labelled in questions:
        question, similarities = Question.read(labelled.query), [None]
        if embeddings:
            vector = embeddings.question(question.text)
            similarities += [Similarity(vector, summaries, None), Similarity(vector, summaries, chunks)]
        for history, similarity in product(histories, similarities):
            views = [RepoView(corpus, history, similarity)]
            candidates = choose(question, views, lambda view, path: True)
            paths = [file.path for file in candidates.files]
            if not paths:
                continue
            ranking = Ranking(Pool(question, candidates, [records[path][1] for path in paths]), views)
            targets, rights = np.zeros(len(paths)), np.zeros(len(paths), bool)
            for file, path in enumerate(paths):
                if label := labelled.labels.get(prefix + path):
                    (span,) = ranking.spans.of(file, split_lines(parses[path].text), rivals=False)
                    targets[file] = 1 if label.primary else 0.5
                    rights[file] = labelled.accepts(prefix + path, (span.start, span.end))
            yield Example(labelled, not embeddings, ranking.signals, targets, rights, ranking.eligible)


class Problem:
    """The examples of one combination of evidence, padded into arrays."""

    def __init__(self, examples):
        self.examples = examples = [example for example in examples if example.targets.any()]
        self.names = list(examples[0].signals)
        shape = len(examples), max(len(example.targets) for example in examples)
        self.signals, self.targets = np.zeros((*shape, len(self.names))), np.zeros(shape)
        self.real = np.zeros(shape, bool)
        for row, example in enumerate(examples):
            signals = np.column_stack([example.signals[name] for name in self.names])
            self.signals[row, : len(signals)] = signals - signals.mean(0)
            self.targets[row, : len(signals)] = example.targets / example.targets.sum()
            self.real[row, : len(signals)] = True
        # A question that comes twice, for its root and for the whole repository, counts once.
        self.counts = np.array([COMMIT_WEIGHT if one.question.category == "commit" else 1 for one in examples])
        self.counts *= np.mean([not example.whole_repository for example in examples])
        self.shrinkage = SHRINKAGE * (self.signals[self.real].var(0) + 1e-6)
        self.low, self.high = np.array([BOUNDS.get(name, (0, np.inf)) for name in self.names]).T

    def fit(self, without=None, start=None, steps=15):
        """Newton's method, projected onto the bounds."""
        counts = self.counts * [example.question.repository != without for example in self.examples]
        flat = self.signals.reshape(-1, len(self.names))

        def judge(weights):
            scores = np.where(self.real, self.signals @ weights, -1e4)
            scores -= np.logaddexp.reduce(scores, axis=1, keepdims=True)
            return np.exp(scores), self.shrinkage @ weights**2 / 2 - counts @ (scores * self.targets).sum(1)

        weights = self.low.copy() if start is None else start
        odds, loss = judge(weights)
        for _ in range(steps):
            slope = ((odds - self.targets) * counts[:, None]).ravel() @ flat + self.shrinkage * weights
            means = np.einsum("qf,qfs->qs", odds, self.signals)
            curve = (flat * (odds * counts[:, None]).reshape(-1, 1)).T @ flat - (means * counts[:, None]).T @ means
            free = ~((weights <= self.low) & (slope > 0) | (weights >= self.high) & (slope < 0))
            step = np.zeros(len(weights))
            step[free] = np.linalg.solve((curve + np.diag(self.shrinkage))[free][:, free], slope[free])
            for size in (1, 0.5, 0.2, 0.05):
                tried = np.clip(weights - size * step, self.low, self.high)
                if (judged := judge(tried))[1] < loss:
                    weights, (odds, loss) = tried, judged
                    break
            else:
                break
        return weights

    def ndcg(self, example, weights):
        scores = np.column_stack([example.signals[name] for name in self.names]) @ weights
        order = [file for file in np.argsort(-scores, kind="stable") if example.eligible[file]]
        return example.question.ndcg(example.rights[order].tolist())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repositories", type=Path)
    parser.add_argument("labels", type=Path, nargs="+")
    parser.add_argument("--check", type=Path, action="append", default=[], help="labels to score but not to fit")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "grepmux-fit"), help="keeps vectors")
    parser.add_argument("--write", action="store_true", help=f"replace the plugin's {WEIGHTS.name}")
    options = parser.parse_args()
    questions = [question for path in options.labels + options.check for question in read_labels(path)]
    embeddings, by_evidence = Embeddings(options.cache), {}
    for (name, root), own in by_repository(questions).items():
        folder = options.repositories / name
        parses = read_drafts(folder)
        # The whole repository has the tests, docs and examples that a real root has. Embedding them all takes too long.
        for example in [
            *examples_of(folder, root, own, parses, embeddings),
            *examples_of(folder, "", own, parses, None),
        ]:
            by_evidence.setdefault(evidence_in(example.signals), []).append(example)

    fitted, fitting = {}, {path.stem for path in options.labels}
    for evidence, examples in by_evidence.items():
        problem = Problem([example for example in examples if example.question.source in fitting])
        weights = problem.fit()
        fitted[evidence] = {name: round(float(one), 2) for name, one in zip(problem.names, weights, strict=True)}
        held_out = {name: problem.fit(name, weights, 4) for name in {question.repository for question in questions}}
        sums = {}
        for example in examples:
            key = example.question.source, example.whole_repository
            sums.setdefault(key, []).append(problem.ndcg(example, held_out[example.question.repository]))
        print(evidence)
        for (source, whole), scores in sorted(sums.items()):
            # A question without a single candidate has no example, and scores 0.
            scores += [0] * (sum(question.source == source for question in questions) - len(scores))
            print(f"  {fmean(scores):.3f}  {source}{', whole repositories' if whole else ''}")
    if options.write:
        WEIGHTS.write_text(json.dumps(fitted, indent=1, sort_keys=True) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
