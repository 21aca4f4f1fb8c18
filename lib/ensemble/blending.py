"""Greedy forward selection with replacement (Caruana et al. 2004)."""

from collections.abc import Sequence

import numpy as np

from lib.tables.metrics import Metric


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


def weighted_average(predictions: Sequence[np.ndarray], weights: np.ndarray) -> np.ndarray:
    return np.sum([weight * predictions[member] for member, weight in enumerate(weights) if weight], axis=0)


def _first_best(losses: Sequence[float]) -> int:
    """A lead that is only rounding error does not count."""
    return int(np.isclose(losses, min(losses), rtol=1e-12, atol=0).argmax())
