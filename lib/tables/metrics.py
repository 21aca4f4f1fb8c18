"""Metrics, each as a loss: lower is better, and 0 is perfect.

Predictions are a vector for regression, and a matrix with a column for each class otherwise.
"""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from lib.tables.errors import InputError, counted

VERSION = 1
Kind = Literal["regression", "binary", "multiclass"]
Weights = np.ndarray | None
SMALLEST_PROBABILITY = 1e-15  # where Kaggle clips
SMALLEST_MEAN = 1e-30  # a deviance is infinite at 0
LARGEST_WEIGHT = 1e100
PARAMETER_RANGES = {"quantile": (0, 1), "tweedie": (1, 2)}  # without their ends


def _whole(target: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    return predictions


@dataclass(frozen=True)
class Metric:
    name: str
    kinds: tuple[Kind, ...]
    # The loss is split in two, so that blending averages only the part of a prediction that matters.
    loss_of_part: Callable[..., float]  # of the target, the part, and optionally `weights`
    part: Callable[[np.ndarray, np.ndarray], np.ndarray] = _whole  # must commute with averaging
    higher_is_better: bool = False  # the usual score is then best_score - loss
    training_loss: str = "squared_error"  # what learners minimise for a number; for classes, the log loss
    log_target: bool = False  # learners fit log(1 + target)
    best_score: float = 1
    of_labels: bool = False  # it sees the predicted class alone
    needs_variety: bool = False  # it cannot score rows that all have one target
    positive: int | None = None  # the class that it scores, if it scores one
    parameter: float | None = None  # a quantile's level, or Tweedie's power

    def loss(self, target: np.ndarray, predictions: np.ndarray) -> float:
        return self.loss_of_part(target, self.part(target, np.asarray(predictions, np.float64)))

    def score(self, loss: float) -> float:
        return self.best_score - loss if self.higher_is_better else loss

    def checked_on(self, target: np.ndarray) -> Self:
        never_negative = self.log_target or self.training_loss in ("poisson", "tweedie")
        if never_negative and (negative := (target < 0).sum()):
            raise InputError(
                f"The target is negative in {counted(negative, 'row')}, which {self.name} cannot "
                "score. Use rmse."
            )
        return self

    def scoring(self, positive: int) -> Self:
        """This metric, with the class at that position as the positive one."""
        return replace(self, loss_of_part=partial(self.loss_of_part, positive=positive), positive=positive)

    def at(self, parameter: float) -> Self:
        """This metric at another level or power. Its name says which, since stored fits go by the name."""
        name = f"{self.name.partition(':')[0]}:{parameter}"
        loss = partial(self.loss_of_part, parameter=parameter)
        return replace(self, name=name, loss_of_part=loss, parameter=parameter)

    def weighted(self, weights: Weights) -> Self:
        """This metric with a weight for each row, in place of any that it had."""
        checked = None if weights is None else check_weights(weights)
        return replace(self, loss_of_part=partial(self.loss_of_part, weights=checked))


def check_weights(weights: Any) -> np.ndarray:
    """Weights by position, whatever index they came with."""
    values = np.asarray(weights, np.float64)
    if values.ndim != 1:
        raise InputError(f"Sample weights must be one number a row, but their shape is {values.shape}.")
    if unusable := int((~np.isfinite(values) | (values < 0)).sum()):
        raise InputError(
            f"{unusable:,} sample weights are blank, infinite or negative. Use 0 to ignore a row."
        )
    if values.max(initial=0) > LARGEST_WEIGHT:
        raise InputError(f"Sample weights above {LARGEST_WEIGHT:g} overflow. Divide them all by one number.")
    if not values.any():
        raise InputError("All sample weights are zero. Give some rows a positive weight.")
    return values


def _residuals(target: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    return predictions - target


def _true_class(target: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """A class that training never met is numbered past the last column, and has no probability."""
    known = target < probabilities.shape[1]
    return probabilities[np.arange(len(target)), np.where(known, target, 0)] * known


def _positive_class(target: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(probabilities[:, 1])


def _mean(values: np.ndarray, weights: Weights) -> float:
    # einsum, unlike BLAS, adds in one order whatever the number of threads.
    return float(values.mean() if weights is None else np.einsum("i,i", values, weights) / weights.sum())


def _rmse(target: np.ndarray, residuals: np.ndarray, weights: Weights = None) -> float:
    if weights is None:
        return float(np.sqrt(np.einsum("i,i", residuals, residuals) / len(residuals)))
    return float(np.sqrt(_mean(residuals**2, weights)))


def _rmsle(target: np.ndarray, predictions: np.ndarray, weights: Weights = None) -> float:
    return _rmse(target, np.log((1 + np.maximum(predictions, 0)) / (1 + target)), weights)


def _mae(target: np.ndarray, residuals: np.ndarray, weights: Weights = None) -> float:
    return _mean(np.abs(residuals), weights)


def _unexplained_variance(target: np.ndarray, residuals: np.ndarray, weights: Weights = None) -> float:
    variance = target.var() if weights is None else _mean((target - _mean(target, weights)) ** 2, weights)
    return float(np.divide(_rmse(target, residuals, weights) ** 2, variance))


def _poisson(target: np.ndarray, predictions: np.ndarray, weights: Weights = None) -> float:
    means = np.maximum(predictions, SMALLEST_MEAN)
    return 2 * _mean(target * np.log(np.where(target, target / means, 1)) - target + means, weights)


def _tweedie(
    target: np.ndarray, predictions: np.ndarray, weights: Weights = None, parameter: float = 1.5
) -> float:
    means, one, two = np.maximum(predictions, SMALLEST_MEAN), 1 - parameter, 2 - parameter
    return 2 * _mean(target**two / (one * two) - target * means**one / one + means**two / two, weights)


def _pinball(
    target: np.ndarray, residuals: np.ndarray, weights: Weights = None, parameter: float = 0.5
) -> float:
    return _mean(np.maximum(-parameter * residuals, (1 - parameter) * residuals), weights)


def _nll(target: np.ndarray, probabilities: np.ndarray, weights: Weights = None) -> float:
    clipped = np.maximum(probabilities, SMALLEST_PROBABILITY)
    return -_mean(np.log(clipped, out=clipped), weights)


def _misordered_pairs(target: np.ndarray, scores: np.ndarray, weights: Weights = None) -> float:
    """1 - AUC. Sorting each class's values is several times faster than ranking the rows."""
    is_positive = target == 1
    if weights is not None:
        return _misordered_weight(scores, weights * is_positive, weights * ~is_positive)
    positives, negatives = np.sort(scores.compress(is_positive)), np.sort(scores.compress(~is_positive))
    if not len(positives) or not len(negatives):
        raise InputError("AUC needs rows of both classes. Use more rows, or another metric.")
    below = np.searchsorted(negatives, positives)
    tied = negatives.take(below, mode="clip") == positives
    ties = (np.searchsorted(negatives, positives[tied], side="right") - below[tied]).sum()
    return float(1 - (below.sum() + ties / 2) / (len(positives) * len(negatives)))


def _misordered_weight(scores: np.ndarray, positive: np.ndarray, negative: np.ndarray) -> float:
    """1 - AUC from the weight that each row gives to either class."""
    if not positive.any() or not negative.any():
        raise InputError("AUC needs weight on rows of both classes. Change the weights, or the metric.")
    order = np.argsort(scores)
    starts = np.flatnonzero(np.diff(scores[order], prepend=-np.inf))  # of each run of tied scores
    positive, negative = np.add.reduceat(positive[order], starts), np.add.reduceat(negative[order], starts)
    return float(1 - _mean(negative.cumsum() - negative / 2, positive) / negative.sum())


def _precision_shortfall(
    target: np.ndarray, probabilities: np.ndarray, weights: Weights = None, positive: int = 1
) -> float:
    """1 - average precision. `probabilities` are the second class's."""
    scores = probabilities if positive else -probabilities
    order = np.argsort(-scores)
    weights = np.ones(len(order)) if weights is None else weights[order]
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))  # of each run of tied scores
    hits, claimed = (weights * (target[order] == positive)).cumsum()[ends], weights.cumsum()[ends]
    if not hits[-1]:
        raise InputError(
            "Average precision needs rows of the positive class. Use more rows, or another metric."
        )
    return 1 - _mean(hits / np.where(claimed, claimed, 1), np.diff(hits, prepend=0))


def _class_counts(target: np.ndarray, probabilities: np.ndarray, weights: Weights) -> list[np.ndarray]:
    """For each class: its rows that are predicted rightly, the rows predicted to be of it, and its rows."""
    predicted, size = probabilities.argmax(axis=1), max(probabilities.shape[1], target.max() + 1)
    weights = np.ones(len(target)) if weights is None else weights
    pairs = (target, weights * (predicted == target)), (predicted, weights), (target, weights)
    return [np.bincount(classes, amounts, size) for classes, amounts in pairs]


def _balanced_error(target: np.ndarray, probabilities: np.ndarray, weights: Weights = None) -> float:
    hits, _, present = _class_counts(target, probabilities, weights)
    return float(1 - np.mean(hits[present > 0] / present[present > 0]))


def _macro_f1_shortfall(target: np.ndarray, probabilities: np.ndarray, weights: Weights = None) -> float:
    hits, claimed, present = _class_counts(target, probabilities, weights)
    met = claimed + present > 0
    return float(1 - np.mean(2 * hits[met] / (claimed + present)[met]))


def _error_rate(target: np.ndarray, probabilities: np.ndarray, weights: Weights = None) -> float:
    return _mean(probabilities.argmax(axis=1) != target, weights)


def _f1_shortfall(
    target: np.ndarray, probabilities: np.ndarray, weights: Weights = None, positive: int = 1
) -> float:
    predicted, actual = probabilities.argmax(axis=1) == positive, target == positive
    hits, claimed, present = (
        rows.sum() if weights is None else weights.sum(where=rows)
        for rows in (predicted & actual, predicted, actual)
    )
    return float(1 - 2 * hits / ((claimed + present) or 1))


_CLASSES: tuple[Kind, ...] = ("binary", "multiclass")
METRICS = {
    metric.name: metric
    for metric in (
        Metric("rmse", ("regression",), _rmse, _residuals),
        Metric("rmsle", ("regression",), _rmsle, log_target=True),
        Metric("mae", ("regression",), _mae, _residuals, training_loss="absolute_error"),
        Metric(
            "r2",
            ("regression",),
            _unexplained_variance,
            _residuals,
            higher_is_better=True,
            needs_variety=True,
        ),
        Metric(
            "auc", ("binary",), _misordered_pairs, _positive_class, higher_is_better=True, needs_variety=True
        ),
        Metric("poisson", ("regression",), _poisson, training_loss="poisson"),
        Metric("tweedie", ("regression",), _tweedie, training_loss="tweedie", parameter=1.5),
        Metric("quantile", ("regression",), _pinball, _residuals, training_loss="quantile", parameter=0.5),
        Metric(
            "average_precision",
            ("binary",),
            _precision_shortfall,
            _positive_class,
            higher_is_better=True,
            needs_variety=True,
            positive=1,
        ),
        Metric("balanced_accuracy", _CLASSES, _balanced_error, higher_is_better=True, of_labels=True),
        Metric("f1_macro", _CLASSES, _macro_f1_shortfall, higher_is_better=True, of_labels=True),
        Metric("nll", _CLASSES, _nll, _true_class),
        Metric("accuracy", _CLASSES, _error_rate, higher_is_better=True, of_labels=True),
        Metric(
            "f1",
            ("binary",),
            _f1_shortfall,
            higher_is_better=True,
            of_labels=True,
            needs_variety=True,
            positive=1,
        ),
        # With one label a row, micro-averaged F1 is accuracy.
        Metric("f1-micro", _CLASSES, _error_rate, higher_is_better=True, of_labels=True),
    )
}


def metric_named(name: str) -> Metric | None:
    """One of ours. A level or a power follows a colon, as in `quantile:0.9`."""
    stem, colon, given = name.partition(":")
    if not colon or stem not in PARAMETER_RANGES:
        return METRICS.get(name)
    low, high = PARAMETER_RANGES[stem]
    if not re.fullmatch(r"\d*\.\d+(e-\d+)?", given) or not low < float(given) < high:
        raise InputError(
            f"{stem} takes a number between {low} and {high}, as in {stem}:{high - 0.1}, not {given!r}."
        )
    return METRICS[stem].at(float(given))


def metric_for(kind: Kind, name: str) -> Metric:
    suitable = [metric.name for metric in METRICS.values() if kind in metric.kinds]
    if (found := metric_named(name)) is None or kind not in found.kinds:
        raise InputError(
            f"{name!r} is no metric for a {kind} task. Choose from {', '.join(suitable)}, or give "
            "another --task."
        )
    return found


def custom_metric(
    function: Callable[..., float], kind: Kind, higher_is_better: bool, classes: Sequence[Any] = ()
) -> Metric:
    """Wrap a user's `function(y_true, predictions[, sample_weight])`.

    It gets what scikit-learn's `roc_auc_score` takes: numbers for regression, the second class's
    probability for a binary task, and a column for each class otherwise. `y_true` holds the labels in
    `classes`, or their positions without it. The loss is the value, negated if higher is better.
    """
    name = getattr(function, "__name__", "custom")
    if name in METRICS:  # or it would be taken for ours wherever a metric is looked up by name
        name = f"custom {name}"
    loss = partial(_custom_loss, function, name, -1 if higher_is_better else 1, np.asarray(classes))
    part = _positive_class if kind == "binary" else _whole
    return Metric(name, (kind,), loss, part, higher_is_better, best_score=0, needs_variety=True)


def _custom_loss(
    function: Callable[..., float],
    name: str,
    sign: int,
    classes: np.ndarray,
    target: np.ndarray,
    part: np.ndarray,
    weights: Weights = None,
) -> float:
    # Copies, since blending goes on using its arrays and the function may write to them.
    arguments = (classes[target] if len(classes) else target.copy(), part.copy())
    options = {} if weights is None else {"sample_weight": weights.copy()}
    if options:
        try:
            inspect.signature(function).bind(*arguments, **options)
        except TypeError:
            raise InputError(f"The metric {name} needs a sample_weight parameter to use weights.") from None
    value = function(*arguments, **options)
    if np.ndim(value) or value is None or np.isnan(value):
        raise InputError(f"The metric {name} must return one number, but returned {value!r:.60}.")
    return sign * float(value)


def percent_beaten(loss: float, field: np.ndarray) -> float:
    """The percentage of a field of losses that `loss` strictly beats. A tie is no win."""
    return 100 * int(np.sum(loss < np.asarray(field))) / len(field)
