"""The paper's metrics, each as a loss: lower is better, and 0 is perfect.

Predictions are a vector for regression, and a matrix with a column for each class otherwise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

Kind = Literal["regression", "binary", "multiclass"]
SMALLEST_PROBABILITY = 1e-15  # where Kaggle clips


def _whole(target: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    return predictions


@dataclass(frozen=True)
class Metric:
    name: str
    kinds: tuple[Kind, ...]
    # The loss is split in two, so that blending averages only the part of a prediction that matters.
    loss_of_part: Callable[[np.ndarray, np.ndarray], float]
    part: Callable[[np.ndarray, np.ndarray], np.ndarray] = _whole  # must commute with averaging
    higher_is_better: bool = False  # the usual score is 1 - loss
    absolute_error: bool = False  # learners minimise this, not the squared error
    log_target: bool = False  # learners fit log(1 + target)

    def loss(self, target: np.ndarray, predictions: np.ndarray) -> float:
        return self.loss_of_part(target, self.part(target, np.asarray(predictions, np.float64)))

    def score(self, loss: float) -> float:
        return 1 - loss if self.higher_is_better else loss


def _residuals(target: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    return predictions - target


def _true_class(target: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """A class that training never met is numbered past the last column, and has no probability."""
    known = target < probabilities.shape[1]
    return probabilities[np.arange(len(target)), np.where(known, target, 0)] * known


def _positive_class(target: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(probabilities[:, 1])


def _rmse(target: np.ndarray, residuals: np.ndarray) -> float:
    # einsum, unlike BLAS, adds in one order whatever the number of threads.
    return float(np.sqrt(np.einsum("i,i", residuals, residuals) / len(residuals)))


def _rmsle(target: np.ndarray, predictions: np.ndarray) -> float:
    return _rmse(target, np.log((1 + np.maximum(predictions, 0)) / (1 + target)))


def _mae(target: np.ndarray, residuals: np.ndarray) -> float:
    return float(np.abs(residuals).mean())


def _unexplained_variance(target: np.ndarray, residuals: np.ndarray) -> float:
    return float(_rmse(target, residuals) ** 2 / target.var())


def _nll(target: np.ndarray, probabilities: np.ndarray) -> float:
    clipped = np.maximum(probabilities, SMALLEST_PROBABILITY)
    return float(-np.log(clipped, out=clipped).mean())


def _misordered_pairs(target: np.ndarray, scores: np.ndarray) -> float:
    """1 - AUC. Sorting each class's values is several times faster than ranking the rows."""
    is_positive = target == 1
    positives, negatives = np.sort(scores.compress(is_positive)), np.sort(scores.compress(~is_positive))
    if not len(positives) or not len(negatives):
        raise ValueError("AUC needs rows of both classes. Use more rows, or another metric.")
    below = np.searchsorted(negatives, positives)
    tied = negatives.take(below, mode="clip") == positives
    ties = (np.searchsorted(negatives, positives[tied], side="right") - below[tied]).sum()
    return float(1 - (below.sum() + ties / 2) / (len(positives) * len(negatives)))


def _error_rate(target: np.ndarray, probabilities: np.ndarray) -> float:
    return float((probabilities.argmax(axis=1) != target).mean())


def _f1_shortfall(target: np.ndarray, probabilities: np.ndarray) -> float:
    predicted, actual = probabilities.argmax(axis=1) == 1, target == 1
    return float(1 - 2 * (predicted & actual).sum() / max(predicted.sum() + actual.sum(), 1))


_CLASSES: tuple[Kind, ...] = ("binary", "multiclass")
METRICS = {
    metric.name: metric
    for metric in (
        Metric("rmse", ("regression",), _rmse, _residuals),
        Metric("rmsle", ("regression",), _rmsle, log_target=True),
        Metric("mae", ("regression",), _mae, _residuals, absolute_error=True),
        Metric("r2", ("regression",), _unexplained_variance, _residuals, higher_is_better=True),
        Metric("auc", ("binary",), _misordered_pairs, _positive_class, higher_is_better=True),
        Metric("nll", _CLASSES, _nll, _true_class),
        Metric("accuracy", _CLASSES, _error_rate, higher_is_better=True),
        Metric("f1", ("binary",), _f1_shortfall, higher_is_better=True),
        # With one label a row, micro-averaged F1 is accuracy.
        Metric("f1-micro", _CLASSES, _error_rate, higher_is_better=True),
    )
}


def metric_for(kind: Kind, name: str) -> Metric:
    suitable = [metric.name for metric in METRICS.values() if kind in metric.kinds]
    if name not in suitable:
        raise ValueError(f"{name!r} is no metric for a {kind} task. Choose from: {', '.join(suitable)}.")
    return METRICS[name]


def percent_beaten(loss: float, field: np.ndarray) -> float:
    """The percentage of a field of losses that `loss` strictly beats. A tie is no win."""
    return float(100 * np.mean(loss < np.asarray(field)))
