"""The weights of the signals, which `tests/bench/fit_ranker.py` fits."""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import numpy as np

from grepmux_semantic.ranking.candidates import Floats

WEIGHTS = Path(__file__).with_name("weights.json")

# One signal of each kind of evidence that may be absent.
_MARKS = {"history": "activity", "summaries": "summary_near", "chunks": "best_near"}


def model_name(subject: str, signals: Iterable[str]) -> str:
    """What is ranked has weights of its own for each combination of evidence."""
    names = set(signals)
    return f"{subject}: " + "+".join(["words", *(kind for kind, mark in _MARKS.items() if mark in names)])


def weighted_sum(subject: str, signals: Mapping[str, Floats]) -> Floats:
    weights = _weights()[model_name(subject, signals)]
    return np.asarray(np.sum([weight * signals[name] for name, weight in weights.items()], axis=0))


@cache
def _weights() -> Mapping[str, Mapping[str, float]]:
    weights: Mapping[str, Mapping[str, float]] = json.loads(WEIGHTS.read_text(encoding="utf-8"))
    return weights
