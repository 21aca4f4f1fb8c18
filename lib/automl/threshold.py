"""The probability above which the second of two classes is predicted."""

import numpy as np

from lib.tables.metrics import Metric


def best_threshold(
    metric: Metric, target: np.ndarray, chances: np.ndarray, weights: np.ndarray | None
) -> float:
    """Try every cut between two chances. Of equally good cuts, the nearest to a half wins."""
    weights = np.ones(len(target)) if weights is None else weights
    levels, level_of = np.unique(chances.astype(np.float64), return_inverse=True)
    cuts = np.concatenate([[0.5, levels[0] / 2], (levels[:-1] + levels[1:]) / 2, [1]])

    def above_each_cut(rows: np.ndarray) -> np.ndarray:
        from_level = np.bincount(level_of, weights * rows)[::-1].cumsum()[::-1]
        return np.append(from_level, 0)[np.searchsorted(levels, cuts, side="right")]

    hits, false_alarms = above_each_cut(target == 1), above_each_cut(target == 0)
    if metric.positive == 0:  # the first class is predicted below the cut
        hits, false_alarms = weights[target == 0].sum() - false_alarms, weights[target == 1].sum() - hits
    if metric.positive is not None:
        present = weights[target == metric.positive].sum()
        scores = hits / np.maximum(hits + false_alarms + present, np.finfo(float).tiny)
    else:
        scores = (hits - false_alarms) / weights.sum()
    best = cuts[scores >= scores.max() - 1e-12]
    return float(best[np.abs(best - 0.5).argmin()])


def choose(probabilities: np.ndarray, threshold: float | None) -> np.ndarray:
    """Each row's class, by its number."""
    if threshold is None:
        return probabilities.argmax(axis=1)
    return (probabilities[:, 1].astype(np.float64) > threshold).astype(int)


def as_judged(predictions: np.ndarray, threshold: float | None) -> np.ndarray:
    """What to give a metric, which takes the likeliest class, so that it sees the threshold's choice."""
    return predictions if threshold is None else np.eye(2)[choose(predictions, threshold)]
