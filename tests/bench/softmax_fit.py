"""Fits the weights of a sum of signals, so that a softmax over each group of candidates favours the right ones."""

from typing import NamedTuple

import numpy as np


class Group(NamedTuple):
    repository: str
    signals: dict
    targets: np.ndarray
    count: float = 1.0


class Problem:
    """`bounds` has a weight's least and greatest value by name. By default it is not negative."""

    def __init__(self, groups, shrinkage, bounds):
        self.groups = groups = [group for group in groups if group.targets.any()]
        self.names = list(groups[0].signals)
        tables = [np.column_stack([group.signals[name] for name in self.names]) for group in groups]
        self.signals = np.concatenate([table - table.mean(0) for table in tables])
        self.targets = np.concatenate([group.targets / group.targets.sum() for group in groups])
        self.sizes = np.array([len(table) for table in tables])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.shrinkage = shrinkage(self.signals.var(0))
        self.low, self.high = np.array([bounds.get(name, (0, np.inf)) for name in self.names]).T

    def fit(self, without=None, start=None, steps=15):
        """Newton's method, projected onto the bounds. Gives the weights by name."""
        counts = np.array([group.count * (group.repository != without) for group in self.groups])
        by_row = np.repeat(counts, self.sizes)

        def judge(weights):
            scores = self.signals @ weights
            scores -= np.repeat(np.maximum.reduceat(scores, self.starts), self.sizes)
            scores -= np.repeat(np.log(np.add.reduceat(np.exp(scores), self.starts)), self.sizes)
            return np.exp(scores), self.shrinkage @ weights**2 / 2 - by_row @ (scores * self.targets)

        weights = self.low.copy() if start is None else np.array([start[name] for name in self.names])
        odds, loss = judge(weights)
        for _ in range(steps):
            slope = ((odds - self.targets) * by_row) @ self.signals + self.shrinkage * weights
            weighted = self.signals * odds[:, None]
            means = np.add.reduceat(weighted, self.starts)
            curve = (weighted * by_row[:, None]).T @ self.signals - (means * counts[:, None]).T @ means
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
        return dict(zip(self.names, weights.tolist(), strict=True))


def summed(signals, weights):
    return np.sum([weight * signals[name] for name, weight in weights.items()], axis=0)
