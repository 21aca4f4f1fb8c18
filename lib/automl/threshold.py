"""How probabilities become labels, where the likeliest class is not the best choice for the metric."""

import numpy as np

from lib.tables.metrics import Metric

# The probability above which the second of two classes is predicted. With more classes, each probability
# is divided by its own threshold, and the largest wins. None picks the likeliest class.
Threshold = float | list[float] | None
POWERS = (0, 0.25, 0.5, 0.75, 1)  # of the classes' shares, which are tried as thresholds


def tuned_threshold(
    metric: Metric, target: np.ndarray, chances: np.ndarray, weights: np.ndarray | None
) -> Threshold:
    if not metric.of_labels or not np.ptp(target):
        return None
    if chances.shape[1] == 2:
        return best_threshold(metric, target, chances[:, 1], weights)
    if metric.name not in ("balanced_accuracy", "f1_macro"):  # the others count every row alike
        return None
    shares = np.average(chances, axis=0, weights=weights).astype(float) + 1e-9
    scorer = metric.weighted(weights)
    power = min(POWERS, key=lambda power: scorer.loss(target, chances / shares**power))
    return (shares**power).tolist() if power else None


def best_threshold(
    metric: Metric, target: np.ndarray, chances: np.ndarray, weights: np.ndarray | None
) -> float:
    """Try every threshold between two probabilities. Of equally good ones, the nearest to 0.5 wins."""
    weights = np.ones(len(target)) if weights is None else weights
    levels, level_of = np.unique(chances.astype(np.float64), return_inverse=True)
    cuts = np.concatenate([[0.5, levels[0] / 2], (levels[:-1] + levels[1:]) / 2, [1]])

    def above_each_cut(rows: np.ndarray) -> np.ndarray:
        from_level = np.bincount(level_of, weights * rows)[::-1].cumsum()[::-1]
        return np.append(from_level, 0)[np.searchsorted(levels, cuts, side="right")]

    # Each has a row for either class. The first class is predicted below the cut.
    above = np.array([above_each_cut(target == label) for label in (0, 1)])
    present = np.bincount(target, weights, 2)[:, None]
    hits = np.array([present[0] - above[0], above[1]])
    claimed = hits + (present - hits)[::-1]
    f1 = 2 * hits / np.maximum(claimed + present, np.finfo(float).tiny)
    if metric.positive is not None:
        scores = f1[metric.positive]
    elif metric.name == "f1_macro":
        scores = f1.mean(axis=0)
    else:
        scores = (hits / (present if metric.name == "balanced_accuracy" else present.sum())).sum(axis=0)
    best = cuts[scores >= scores.max() - 1e-12]
    return float(best[np.abs(best - 0.5).argmin()])


def choose(probabilities: np.ndarray, threshold: Threshold) -> np.ndarray:
    """Each row's class, by its number."""
    if threshold is None or isinstance(threshold, list):
        return (probabilities / (threshold or 1)).argmax(axis=1)
    return (probabilities[:, 1].astype(np.float64) > threshold).astype(int)


def as_judged(predictions: np.ndarray, threshold: Threshold) -> np.ndarray:
    """Scores whose argmax is the class that the threshold picks, since the metrics take the argmax."""
    return predictions if threshold is None else np.eye(predictions.shape[1])[choose(predictions, threshold)]
