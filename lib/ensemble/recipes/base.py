"""What every recipe is given, and what it must provide."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from lib.ensemble.objective import Objective
from lib.tables.typed import TypedTable

T = TypeVar("T")
FEWEST_ROWS = 3  # nothing is saved of a level or a term that fewer rows hold
INNER_FOLDS = 5
MOST_CLASSES = 30  # the commonest, for which features are made from the target


class Memo:
    """Makes each thing once, however many threads ask for it."""

    def __init__(self) -> None:
        self._made: dict[Any, Any] = {}
        self._locks: dict[Any, threading.Lock] = {}

    def once(self, key: Any, make: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._made:
                self._made[key] = make()
        return self._made[key]


@dataclass(frozen=True)
class TrainingRows:
    """One fold's training rows, which are all that a recipe may learn from."""

    table: TypedTable
    target: np.ndarray  # numbers, or classes numbered from 0 with none absent
    weights: np.ndarray | None
    objective: Objective
    seed: int
    memo: Memo = field(default_factory=Memo)

    def once(self, make: Callable[[Self], T]) -> T:
        """What `make` gives for these rows, which a fold's recipes share."""
        return self.memo.once(make, lambda: make(self))

    @cached_property
    def targets(self) -> np.ndarray:
        """Standardised columns: the number, the second of two classes, or an indicator for each of more."""
        columns = self.target[:, None].astype(float)
        if self.objective.n_classes > 2:
            columns = columns == np.argsort(-np.bincount(self.target), kind="stable")[:MOST_CLASSES]
        centred = columns - np.average(columns, 0, self.weights)
        spread = np.sqrt(np.average(centred**2, 0, self.weights).mean())
        return (centred / (spread or 1)).astype(np.float32)

    @cached_property
    def inner_folds(self) -> np.ndarray:
        """A row's features from the target are learned on the other inner folds."""
        return np.random.default_rng(self.seed).permutation(len(self.target)) % INNER_FOLDS


class Encoder(Protocol):
    """A fitted recipe. It is a dataclass of JSON values and arrays, which is how it is saved."""

    def __call__(self, table: TypedTable) -> np.ndarray:
        """float32, where each row depends on that row alone."""


@dataclass(frozen=True)
class Encoded:
    encoder: Encoder
    matrix: np.ndarray  # of the training rows. Features made from the target must leave each row's own out
    categorical: np.ndarray  # the positions of its columns of level codes


class Recipe(Protocol):
    """A module of this package. Its `MODULES`, if it has them, are what `fit` imports."""

    VERSION: int

    def fit(self, rows: TrainingRows) -> Encoded: ...

    def load(self, saved: dict[str, Any]) -> Encoder: ...


def mixed(values: np.ndarray) -> np.ndarray:
    """MurmurHash3's finaliser, for uint32. Saved models depend on it."""
    values = (values ^ values >> 16) * np.uint32(0x85EBCA6B)
    values = (values ^ values >> 13) * np.uint32(0xC2B2AE35)
    return values ^ values >> 16
