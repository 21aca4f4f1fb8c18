"""Greedy forward selection with replacement (Caruana et al. 2004)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lib.ensemble.problem import Problem
from lib.ensemble.trial import Trial
from lib.tables.metrics import METRICS, Metric

VERSION = 1


@dataclass(frozen=True, eq=False)
class Blend:
    weights: np.ndarray  # one for each trial, and 0 for those that were not trained
    rows: np.ndarray  # that the trials were validated on
    out_of_fold: np.ndarray
    loss: float  # of those predictions
    queries: np.ndarray


def blend(problem: Problem, trials: Sequence[Trial], steps: int, smooth: bool = False) -> Blend | None:
    """Blend the trials that were trained. None if there is none.

    With `smooth`, log loss chooses the weights in place of AUC, whose choice flatters its own score.
    """
    if not (trained := [position for position, trial in enumerate(trials) if trial.trained]):
        return None
    rows, predictions = trials[trained[0]].rows, [trial.out_of_fold for trial in trials]
    target, metric, weights = problem.target[rows], problem.scorer(rows), np.zeros(len(trials))
    guide = (
        replace(problem, metric=METRICS["nll"]).scorer(rows) if smooth and metric.name == "auc" else metric
    )
    weights[trained] = greedy_weights([predictions[position] for position in trained], target, guide, steps)
    out_of_fold = weighted_average(predictions, weights)
    queries = weighted_average([trial.queries for trial in trials], weights)
    return Blend(weights, rows, out_of_fold, metric.loss(target, out_of_fold), queries)


def greedy_weights(
    predictions: Sequence[np.ndarray], target: np.ndarray, metric: Metric, steps: int
) -> np.ndarray:
    """Add the model that most improves the average, `steps` times, and keep the best average on the way."""
    parts = [metric.part(target, np.asarray(model, np.float64)) for model in predictions]
    total, average = np.zeros_like(parts[0]), np.empty_like(parts[0])
    chosen: list[int] = []
    path: list[float] = []
    for size in range(1, steps + 1):
        losses = []
        for part in parts:
            np.add(total, part, out=average)
            average *= 1 / size
            losses.append(metric.loss_of_part(target, average))
        chosen.append(_first_best(losses))
        path.append(losses[chosen[-1]])
        total += parts[chosen[-1]]
    kept = chosen[: _first_best(path) + 1]
    return np.bincount(kept, minlength=len(parts)) / len(kept)


def weighted_average(predictions: Sequence[np.ndarray] | np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.sum([weight * predictions[member] for member, weight in enumerate(weights) if weight], axis=0)


def _first_best(losses: Sequence[float]) -> int:
    """A lead that is only rounding error does not count."""
    return int(np.isclose(losses, min(losses), rtol=1e-12, atol=0).argmax())
