"""What a user hands over: a table, and choices about the fit."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lib.store import Store
from lib.tables.errors import InputError
from lib.tables.target import Task


@dataclass(frozen=True, eq=False)
class Table:
    """Everything is matched to the rows by position, never by index."""

    features: pd.DataFrame
    target: pd.Series
    weights: Any = None
    groups: Any = None
    times: Any = None

    def only(self, rows: np.ndarray) -> "Table":
        parts: list[Any] = [None if each is None else each[rows] for each in vars(self).values()]
        return Table(*parts)


@dataclass(frozen=True)
class Options:
    task: Task | None = None
    metric: str | Callable[..., float] | None = None
    higher_is_better: bool | None = None  # of a metric that is a function
    folds: int = 5
    time_limit: float | None = None
    threads: int | None = None
    seed: int = 0
    cache: Path | None = None
    drop_unlabelled: bool = False

    def __post_init__(self) -> None:
        _check_whole("The number of folds", self.folds, 2)
        _check_whole("The seed", self.seed, 0, 2**31 - 2**16)  # each fold adds its number to it
        _check_whole("The number of threads", 1 if self.threads is None else self.threads, 1)
        if self.time_limit is not None and not (isinstance(self.time_limit, Real) and self.time_limit > 0):
            raise InputError(f"The time limit must be a number of seconds above 0, not {self.time_limit!r}.")
        if callable(self.metric) and self.higher_is_better is None:
            raise InputError("A metric that is a function needs higher_is_better=True or False.")

    @property
    def store(self) -> Store:
        return Store(self.cache)


def _check_whole(what: str, value: Any, least: int, most: float = math.inf) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{what} must be a whole number {span}, not {value!r}.")
