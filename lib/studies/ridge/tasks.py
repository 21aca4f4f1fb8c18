"""The paper's random tasks (appendix A.2), the grid of penalties, and each penalty's test error."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lib.studies.ridge.theory import balanced_error, score_moments

VERSION = 1
PAPER_GRID = (0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)
CLASS_SIZES = (10, 500)
ENTRIES_AT_ONCE = 2**15  # of the d x d matrices, so that the formula's arrays stay in the CPU's cache


@dataclass(frozen=True)
class Tasks:
    """Two-class Gaussian tasks. The first axis runs over tasks; a single task has no such axis."""

    counts: np.ndarray  # (tasks, 2) training rows of each class
    means: np.ndarray  # (tasks, 2, d)
    correlations: np.ndarray  # (tasks, 2) the alpha of each covariance, alpha^|i - j|

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, index: Any) -> "Tasks":
        return Tasks(self.counts[index], self.means[index], self.correlations[index])

    def to_frame(self) -> pd.DataFrame:
        """A row for each task, as a prompt shows it. Class 1's mean is the same in all, and is left out."""
        means = [f"mu2_{index + 1}" for index in range(self.dimension)]
        values = np.column_stack([self.counts, self.means[:, 1], self.correlations])
        frame = pd.DataFrame(values, columns=["n1", "n2", *means, "alpha1", "alpha2"])
        return frame.astype({"n1": int, "n2": int})

    @property
    def dimension(self) -> int:
        return self.means.shape[-1]

    @property
    def covariances(self) -> np.ndarray:
        positions = np.arange(self.dimension)
        return self.correlations[..., None, None] ** np.abs(positions[:, None] - positions)

    @cached_property
    def roots(self) -> np.ndarray:
        """The covariances' Cholesky factors."""
        return np.linalg.cholesky(self.covariances)


def draw_tasks(
    count: int, seed: int | Sequence[int], dimension: int = 2, class_sizes: Sequence[int] = CLASS_SIZES
) -> Tasks:
    """Draw tasks as the paper does. A longer draw from the same seed begins with the shorter one."""
    if dimension < 1:
        raise ValueError(f"The dimension must be at least 1, not {dimension}.")
    fewest, most = class_sizes
    uniform = np.random.default_rng(seed).random((count, 4 + dimension))
    second_mean = 0.0 - np.round(2 * uniform[:, 4:], 2)  # a bare minus would leave -0.0
    return Tasks(
        counts=fewest + (uniform[:, :2] * (most - fewest + 1)).astype(int),
        means=np.stack([np.ones_like(second_mean), second_mean], axis=1),
        correlations=np.round(0.9 * uniform[:, 2:4], 2),
    )


def as_grid(penalties: ArrayLike) -> np.ndarray:
    grid = np.unique(np.asarray(penalties, float))
    if len(grid) < 2 or not np.all(np.isfinite(grid) & (grid > 0)):
        raise ValueError(f"The grid needs at least two different penalties, all above 0, not {grid}.")
    return grid


def snap(penalties: ArrayLike, grid: np.ndarray) -> np.ndarray:
    """The index of the nearest grid value on the log scale. A tie goes to the smaller one."""
    distances = np.abs(np.log(penalties)[..., None] - np.log(grid))
    return distances.round(9).argmin(-1)


def oracle_errors(tasks: Tasks, grid: ArrayLike) -> np.ndarray:
    """Theorem 1's test error, of shape (tasks, penalties)."""
    grid = np.asarray(grid, float)
    step = max(1, ENTRIES_AT_ONCE // (len(grid) * tasks.dimension**2))
    errors = np.empty((len(tasks), len(grid)))
    for start in range(0, len(tasks), step):
        some = tasks[start : start + step, None]
        moments = score_moments(some.counts, some.means, some.covariances, grid)
        errors[start : start + step] = balanced_error(*moments)
    return errors


def regrets_of(errors: np.ndarray) -> np.ndarray:
    """Each penalty's test error minus that of the task's best penalty."""
    return errors - errors.min(-1, keepdims=True)
