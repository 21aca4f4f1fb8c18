"""What every family is given, and what it must provide."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

Parameters = dict[str, Any]
Predictor = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Shape:
    """The size of one fold's training matrix, which is all that a cost estimate may know."""

    rows: int
    distinct: np.ndarray  # how many values each column takes
    n_classes: int  # 0 for regression

    @property
    def columns(self) -> int:
        return len(self.distinct)

    @property
    def trees_per_round(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    def bins(self, limit: int) -> int:
        return int(np.minimum(self.distinct, limit).sum())


class DeadlinePassed(Exception):
    pass


class Deadline:
    """A backstop in CPU seconds, so that neither a busy nor a suspended machine sets it off."""

    def __init__(self, seconds: float) -> None:
        self.ends = time.thread_time() + seconds

    @property
    def passed(self) -> bool:
        return time.thread_time() > self.ends

    def check(self, *_: Any) -> None:
        if self.passed:
            raise DeadlinePassed


@dataclass(frozen=True)
class Training:
    features: np.ndarray  # numbers only; NaN is missing
    target: np.ndarray  # values, or classes numbered from 0 with none absent
    n_classes: int
    absolute_error: bool
    seed: int
    deadline: Deadline


class Family(Protocol):
    """A module of this package. Each imports its library only to fit, and fits on one thread."""

    DISTRIBUTIONS: tuple[str, ...]  # the names under which its library may be installed
    SECONDS_PER_OPERATION: tuple[float, ...]  # for each count of `operations`, fitted to timed fits

    def effective(self, values: Parameters) -> Parameters: ...

    def operations(self, parameters: Parameters, shape: Shape) -> list[float]: ...

    def fit(self, parameters: Parameters, training: Training) -> Predictor: ...


def two_columns(probabilities: np.ndarray) -> np.ndarray:
    """LightGBM and XGBoost give a binary task's positive class alone."""
    return np.column_stack([1 - probabilities, probabilities]) if probabilities.ndim == 1 else probabilities
