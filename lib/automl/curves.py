"""What the report plots, as aggregates of the out-of-fold predictions: a saved model holds no rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from lib.automl.model import Confusion, Curves
from lib.automl.threshold import Threshold, choose

FEWEST_IN_BIN = 5
MOST_CLASSES_SHOWN = 12
Points = list[tuple[float, float]]


def curves(
    target: np.ndarray,
    predictions: np.ndarray,
    weights: np.ndarray | None,
    threshold: Threshold,
    positive: int = 1,
) -> Curves:
    weights = np.ones(len(target)) if weights is None else weights / weights.mean()
    if predictions.ndim == 1:
        return {
            "calibration": _binned(predictions, target, weights, 20),
            "errors": _histogram(predictions - target, weights),
        }
    chosen = choose(predictions, threshold)
    found: Curves = {"confusion": _confusion(target, chosen, weights, predictions.shape[1])}
    if predictions.shape[1] > 2:
        return found | {"calibration": _binned(predictions.max(axis=1), chosen == target, weights, 10)}
    chances, actual = predictions[:, positive], (target == positive).astype(int)
    return found | {
        "calibration": _binned(chances, actual, weights, 10),
        "roc": _roc(actual, chances, weights),
        "thresholds": _by_threshold(actual, chances, weights),
    }


def _by_threshold(
    actual: np.ndarray, chances: np.ndarray, weights: np.ndarray
) -> list[tuple[float, float, float, float]]:
    """Precision, recall and the share of rows above each threshold from 0.01 up, while enough rows are."""
    cuts = np.arange(1, 100) / 100
    passed = np.searchsorted(cuts, chances)  # how many cuts lie below each row
    rows, claimed, hits = (
        np.bincount(passed, each, 100)[::-1].cumsum()[::-1] for each in (None, weights, weights * actual)
    )
    return [
        (cut, float(hits[n] / claimed[n]), float(hits[n] / hits[0]), float(claimed[n] / claimed[0]))
        for n, cut in enumerate(cuts.tolist(), 1)
        if rows[n] >= FEWEST_IN_BIN and hits[0]
    ]


def _binned(predicted: np.ndarray, actual: np.ndarray, weights: np.ndarray, most: int) -> Points:
    """The mean prediction and the mean outcome, in bins of equally many rows."""
    if not (count := min(most, len(actual) // FEWEST_IN_BIN)):
        return []
    return _points(
        [np.average(values[rows], weights=weights[rows]) for values in (predicted, actual)]
        for rows in np.array_split(np.argsort(predicted, kind="stable"), count)
    )


def _histogram(errors: np.ndarray, weights: np.ndarray) -> Points:
    """Each bin's middle and its share of the rows. The outer bins take in the tails."""
    reach = float(f"{np.quantile(np.abs(errors), 0.99):.1e}") or 1.0
    counts, edges = np.histogram(errors.clip(-reach, reach), 31, (-reach, reach), weights=weights)
    return _points(zip((edges[:-1] + edges[1:]) / 2, counts / counts.sum(), strict=True))


def _confusion(target: np.ndarray, chosen: np.ndarray, weights: np.ndarray, classes: int) -> Confusion:
    """Counts by true and predicted class, for the commonest classes. The others are pooled last."""
    shown = np.sort(np.argsort(-np.bincount(target, weights, classes), kind="stable")[:MOST_CLASSES_SHOWN])
    place = np.full(classes, len(shown))
    place[shown] = range(len(shown))
    counts = np.zeros((place.max() + 1,) * 2)
    np.add.at(counts, (place[target], place[chosen]), weights)
    return {"classes": shown.tolist(), "counts": counts.tolist()}


def _roc(target: np.ndarray, chances: np.ndarray, weights: np.ndarray) -> Points:
    """The false and true positive rates at up to a hundred thresholds."""
    if target.min() == target.max():
        return []
    cuts = np.unique(np.quantile(chances, np.linspace(0, 1, 101), method="lower"))
    bins = len(cuts) - np.searchsorted(cuts, chances, side="right")
    passed = np.column_stack([np.bincount(bins, weights * (target == label)).cumsum() for label in (0, 1)])
    return _points([(0, 0), *passed / passed[-1]])


def _points(pairs: Iterable[Any]) -> Points:
    return [(float(x), float(y)) for x, y in pairs]
