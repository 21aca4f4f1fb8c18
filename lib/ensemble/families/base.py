"""What every family is given, and what it must provide."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from lib.ensemble.objective import Objective

Parameters = dict[str, Any]
T = TypeVar("T")
LEAST_GAIN = 3e-4  # a loss that falls by a smaller share within the patience has stalled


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


class Refused(Exception):
    """A model that cannot be trained. It is recorded as failed, and the others go on."""


class Deadline:
    """A backstop in CPU seconds, so that neither a busy nor a suspended machine sets it off.

    Once `hurry` is true, a model that has patience ends with what it has: a user's time is up.
    """

    def __init__(self, seconds: float, hurry: Callable[[], bool] = bool) -> None:
        self.seconds, self.ends, self.hurry = seconds, time.thread_time() + seconds, hurry

    @property
    def passed(self) -> bool:
        return time.thread_time() > self.ends

    def check(self) -> None:
        if self.passed:
            raise Refused(f"passed the deadline of {self.seconds:g} CPU seconds")


class Patience:
    """Early stopping. `best` counts the rounds up to the lowest validation loss."""

    def __init__(self, rounds: int, deadline: Deadline) -> None:
        self._rounds, self._deadline = rounds, deadline
        self._lowest: list[float] = []
        self.best = 1

    def goes_on(self, loss: float) -> bool:
        if not self._lowest or loss < self._lowest[-1]:
            self._lowest.append(loss)
            self.best = len(self._lowest)
        else:
            self._lowest.append(self._lowest[-1])
        waited = len(self._lowest) > self._rounds
        stalled = waited and self._lowest[-1] >= self._lowest[-1 - self._rounds] * (1 - LEAST_GAIN)
        return not stalled and not self._deadline.hurry()


@dataclass(frozen=True)
class Rows:
    features: np.ndarray  # numbers and level codes; NaN is missing
    target: np.ndarray  # values, or classes numbered from 0
    weights: np.ndarray | None

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(
            self.features[rows], self.target[rows], None if self.weights is None else self.weights[rows]
        )


@dataclass(frozen=True)
class Training:
    rows: Rows  # no class is absent
    validation: Rows | None  # only for a model that has `patience`
    categorical: np.ndarray  # the positions of the columns of level codes
    objective: Objective
    seed: int
    deadline: Deadline

    @property
    def n_classes(self) -> int:
        return self.objective.n_classes

    @property
    def link(self) -> str:
        """The activation that turns scores into predictions."""
        if self.n_classes:
            return "softmax" if self.n_classes > 2 else "logistic"
        return "exp" if self.objective.log_link else "identity"


def best_checkpoint(
    checkpoints: Iterable[tuple[T, np.ndarray]], validation: Rows, patience: int, training: Training
) -> T:
    """Early stopping, over successive models and their predictions for the validation rows."""
    stopping = Patience(patience, training.deadline)
    for count, (model, predictions) in enumerate(checkpoints, 1):
        training.deadline.check()
        loss = training.objective.stopping_loss(validation.target, predictions, validation.weights)
        goes_on = stopping.goes_on(loss)
        if stopping.best == count:
            best = model
        if not goes_on:
            break
    return best


class Learner(Protocol):
    def predict(self, features: np.ndarray) -> np.ndarray:
        """Values, or probabilities. For two classes, the second's alone will do."""

    def dump(self) -> bytes:
        """Data that its family's `load` reads without running any of it."""


class Family(Protocol):
    """A module of this package. Each imports its library only when needed, and works on one thread."""

    VERSION: int  # raised when its fits change, so that stored ones are not served
    HYPERPARAMETERS: list[str]  # all that a configuration may name
    REFUSALS: tuple[str, ...]  # the names of its library's errors for a model that it rejects
    MODULE: str  # what `fit` imports
    DISTRIBUTIONS: tuple[str, ...]  # the names under which its library may be installed
    SECONDS_PER_OPERATION: tuple[float, ...]  # for each count of `operations`, fitted to timed fits

    def effective(self, values: Parameters) -> Parameters: ...

    def operations(self, parameters: Parameters, shape: Shape) -> list[float]: ...

    def fit(self, parameters: Parameters, training: Training) -> Learner: ...

    def load(self, saved: bytes) -> Learner: ...


def likely_rounds(parameters: Parameters, default: int) -> float:
    """How many rounds a booster will run, for its cost."""
    most = parameters.get("n_estimators", default)
    return (
        min(most, 12 / parameters["learning_rate"] + parameters["patience"])
        if "patience" in parameters
        else most
    )
