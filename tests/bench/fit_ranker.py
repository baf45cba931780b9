"""Fits the semantic ranker's weights, and prints its scores with each repository held out in turn.

    python -m tests.bench.fit_ranker CLONES [--questions LABELS.jsonl...] [--reports LABELS.jsonl] [--write]

CLONES has a git clone for each repository in the labels, whose format `labels.py` describes. A score is a weighted sum
of signals, and each mix of evidence (history, vectors) is fitted apart.
"""

import argparse
import json
import tempfile
from itertools import groupby, product
from pathlib import Path
from statistics import fmean

import numpy as np

from grepmux.api import split_lines
from grepmux_semantic.embedding.matrix import Similarity
from grepmux_semantic.inquiry import ranking_of
from grepmux_semantic.lexical.history import History
from grepmux_semantic.ranking.candidates import RepoView, choose
from grepmux_semantic.ranking.pool import Pool
from grepmux_semantic.ranking.question import Question
from grepmux_semantic.ranking.weights import WEIGHTS, model_name
from grepmux_semantic.reports.leads import with_leads
from grepmux_semantic.reports.ranker import DEFINITIONS, definition_totals, definitions_to_show
from grepmux_semantic.reports.report import Report
from grepmux_semantic.settings import SemanticSettings
from tests.bench.labels import DEPTH, by_repository, read_labels, read_reports, report_scores
from tests.bench.revisions import Clone, Embeddings, Revision
from tests.bench.softmax_fit import Group, Problem, summed

QUESTION_SHRINKAGE = 30
REPORT_SHRINKAGE = 2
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
REPORT_BOUNDS = {
    # No label names a test or a document, so nothing else stops these from growing.
    "test": (1.5, 4),
    "docs": (1.5, 4),
    "generated": (2.5, 5),
}


def rankings(question, revision, matrices, embeddings, histories=(False, True), tiers=(0, 1, 2)):
    """One for each combination of evidence. Without `matrices`, for those that need no vectors."""
    question = question.narrowed([revision.corpus])
    for with_history, tier in product(histories, tiers if matrices else [0]):
        similarity = None
        if tier:
            vector = embeddings.of(question.gist).astype(np.float32)
            similarity = Similarity(vector, matrices[0], matrices[1] if tier == 2 else None)
        views = [RepoView(revision.corpus, revision.history if with_history else History(), similarity)]
        if (candidates := choose(question, views, lambda view, path: True)).files:
            details = [revision.record(file.path)[1] for file in candidates.files]
            if isinstance(question, Report):
                candidates = with_leads(question, candidates, details, views, lambda view, path: True)
                details = [revision.record(file.path)[1] for file in candidates.files]
            yield ranking_of(Pool(question, candidates, details), views)


class QuestionExample:
    def __init__(self, labelled, revision, ranking, whole_repository):
        self.labelled, self.whole_repository, self.eligible = labelled, whole_repository, ranking.eligible
        self.model = model_name(ranking.subject, ranking.signals)
        prefix, size = "" if whole_repository or not labelled.root else f"{labelled.root}/", ranking.pool.size
        targets, self.rights = np.zeros(size), np.zeros(size, bool)
        for file, (_, path, _) in enumerate(ranking.pool.candidates.files):
            if label := labelled.labels.get(prefix + path):
                span = ranking.spans(file, split_lines(revision.clone.text(revision.blobs[path])), DEPTH)[0]
                targets[file] = 1 if label.primary else 0.5
                self.rights[file] = labelled.accepts(prefix + path, (span.start, span.end))
        self.group = Group(
            labelled.repository, ranking.signals, targets, COMMIT_WEIGHT if labelled.category == "commit" else 1
        )

    def ndcg(self, weights):
        order = np.argsort(-summed(self.group.signals, weights), kind="stable")
        return self.labelled.ndcg(self.rights[order[self.eligible[order]]].tolist())


def question_examples(questions, clone_of, embeddings):
    for (name, root), own in by_repository(questions).items():
        clone = clone_of(name)
        # The whole repository has the tests, docs and examples that a real root has.
        for whole in (False, True):
            revision = Revision(clone, own[0].revision, "" if whole else root)
            matrices = None if whole or not embeddings else revision.matrices(embeddings)
            for labelled in own:
                for ranking in rankings(Question.read(labelled.query), revision, matrices, embeddings):
                    yield QuestionExample(labelled, revision, ranking, whole)


def fit_questions(examples, questions, fitting):
    for model, own in by_model(examples):
        groups = [one.group for one in own if one.labelled.source in fitting]
        # A question that comes twice, for its root and for the whole repository, counts once.
        share = fmean(not one.whole_repository for one in own)
        groups = [group._replace(count=group.count * share) for group in groups]
        problem = Problem(groups, lambda variances: QUESTION_SHRINKAGE * (variances + 1e-6), BOUNDS)
        weights, sums = problem.fit(), {}
        held_out = {name: problem.fit(name, weights, 4) for name in {one.repository for one in questions}}
        for one in own:
            sums.setdefault((one.labelled.source, one.whole_repository), []).append(
                one.ndcg(held_out[one.labelled.repository])
            )
        print(model)
        for (source, whole), scores in sorted(sums.items()):
            # A question without a single candidate has no example, and scores 0.
            mean = sum(scores) / sum(question.source == source for question in questions)
            print(f"  {mean:.3f}  {source}{', whole repositories' if whole else ''}")
        yield model, weights


class ReportExample:
    def __init__(self, labelled, functions, ranking):
        pool, self.labelled, self.eligible, self.showable = ranking.pool, labelled, ranking.eligible, ranking.showable
        self.model = model_name(ranking.subject, ranking.own_signals)
        self.signals = ranking.own_signals
        self.definitions = {name: values.astype(np.float32) for name, values in ranking.definition_signals.items()}
        self.paths = [file.path for file in pool.candidates.files]
        self.files, self.starts = pool.definition_file, pool.definition_starts
        self.labels = [detail.packed_labels for detail in pool.details]
        self.targets = np.array([path in labelled.files for path in self.paths], np.float64)
        self.definition_groups = []
        for file in np.flatnonzero(self.targets):
            rows = self.starts[file] + np.flatnonzero(self.showable[self.starts[file] : self.starts[file + 1]])
            targets = np.array([self.name_of(row) in functions for row in rows], np.float64)
            signals = {name: values[rows] for name, values in self.definitions.items()}
            self.definition_groups.append(Group(labelled.repository, signals, targets, 1 / self.targets.sum()))

    def name_of(self, definition):
        file = self.files[definition]
        if isinstance(self.labels[file], bytes):
            self.labels[file] = json.loads(self.labels[file])[0]
        return self.paths[file], self.labels[file][definition - self.starts[file]]

    def group(self, definition_weights):
        odds = np.exp(summed(self.definitions, definition_weights).astype(np.float64)) * self.showable
        signals = self.signals | definition_totals(odds, self.files, len(self.paths))
        return Group(self.labelled.repository, signals, self.targets), odds

    def result(self, weights, definition_weights):
        group, odds = self.group(definition_weights)
        chances = np.exp(summed(group.signals, weights)) * self.eligible
        shown = []
        for file, count in definitions_to_show(chances / chances.sum(), odds, self.starts).items():
            best = self.starts[file] + np.argsort(-odds[self.starts[file] : self.starts[file + 1]], kind="stable")
            shown += [self.name_of(one) for one in best[:count]] or [(self.paths[file], None)]
        return self.labelled, [self.paths[file] for file in np.argsort(-chances, kind="stable")], shown


def report_examples(reports, clone_of, embeddings):
    for name, own in groupby(sorted(reports, key=lambda one: one.repository), lambda one: one.repository):
        clone = clone_of(name)
        for labelled in own:
            revision = Revision(clone, labelled.revision)
            functions = labelled.functions or clone.functions_changed(labelled)
            matrices = embeddings and revision.matrices(embeddings)
            for ranking in rankings(Report.read(labelled.query), revision, matrices, embeddings):
                yield ReportExample(labelled, functions, ranking)


def fit_reports(examples):
    """Definitions are fitted within the changed files. Their odds are then signals of the files."""

    def shrinkage(variances):
        return np.full(len(variances), REPORT_SHRINKAGE)

    for model, own in by_model(examples):
        definitions = Problem([group for one in own for group in one.definition_groups], shrinkage, {})
        definition_weights, results = definitions.fit(), []
        weights = Problem([one.group(definition_weights)[0] for one in own], shrinkage, REPORT_BOUNDS).fit()
        for name in sorted({one.labelled.repository for one in own}):
            inner = definitions.fit(name, definition_weights, 4)
            outer = Problem([one.group(inner)[0] for one in own], shrinkage, REPORT_BOUNDS).fit(name, weights, 4)
            results += [one.result(outer, inner) for one in own if one.labelled.repository == name]
        print(model, *report_scores(results), sep="\n  ")
        yield model, weights
        yield model_name(DEFINITIONS, definition_weights), definition_weights


def by_model(examples):
    return [
        (model, list(own)) for model, own in groupby(sorted(examples, key=lambda one: one.model), lambda one: one.model)
    ]


def write_weights(fitted):
    weights = json.loads(WEIGHTS.read_text(encoding="utf-8"))
    weights |= {model: {name: round(value, 2) for name, value in own.items()} for model, own in fitted.items()}
    WEIGHTS.write_text(json.dumps(weights, indent=1, sort_keys=True) + "\n", encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--questions", type=Path, nargs="+", default=[])
    parser.add_argument("--check", type=Path, nargs="+", default=[], help="questions to score but not to fit")
    parser.add_argument("--reports", type=Path)
    parser.add_argument(
        "--model", default=SemanticSettings().model_name, help="an ONNX model's name or folder, or none"
    )
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "grepmux-fit"))
    parser.add_argument("--write", action="store_true", help=f"put the weights into the plugin's {WEIGHTS.name}")
    options = parser.parse_args()
    embeddings, fitted = None if options.model == "none" else Embeddings(options.cache, options.model), {}

    def clone_of(name):
        return Clone(options.clones / name, options.cache)

    if questions := [question for path in options.questions + options.check for question in read_labels(path)]:
        examples = list(question_examples(questions, clone_of, embeddings))
        fitted.update(fit_questions(examples, questions, {path.stem for path in options.questions}))
    if options.reports:
        fitted.update(fit_reports(list(report_examples(read_reports(options.reports), clone_of, embeddings))))
    if options.write:
        write_weights(fitted)


if __name__ == "__main__":
    main()
