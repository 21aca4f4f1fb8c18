"""What every recipe is given, and what it must provide."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from lib.ensemble.objective import Objective
from lib.tables.typed import TypedTable


@dataclass(frozen=True)
class TrainingRows:
    """One fold's training rows, which are all that a recipe may learn from."""

    table: TypedTable
    target: np.ndarray  # numbers, or classes numbered from 0 with none absent
    weights: np.ndarray | None
    objective: Objective
    seed: int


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
    """A module of this package."""

    VERSION: int

    def fit(self, rows: TrainingRows) -> Encoded: ...

    def load(self, saved: dict[str, Any]) -> Encoder: ...
