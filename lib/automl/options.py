"""A user's choices about a fit."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from lib.store import Store
from lib.tables.errors import InputError
from lib.tables.target import TaskKind


@dataclass(frozen=True)
class Options:
    task: TaskKind | None = None
    metric: str | Callable[..., float] | None = None
    higher_is_better: bool | None = None  # of a metric that is a function
    folds: int = 5
    time_limit: float | None = None
    threads: int | None = None
    seed: int = 0
    cache: Path | None = None
    drop_unlabelled: bool = False
    positive: Any = None  # the label of the class that f1 scores
    scheduler: str | None = None  # the address of a Dask cluster
    effort: str | None = None  # None is fast, unless there is a time limit to spend

    def __post_init__(self) -> None:
        _check_whole("The number of folds", self.folds, 2)
        _check_whole("The seed", self.seed, 0, 2**31 - 2**16)  # each fold adds its number to it
        _check_whole("The number of threads", 1 if self.threads is None else self.threads, 1)
        if self.time_limit is not None and not (isinstance(self.time_limit, Real) and self.time_limit > 0):
            raise InputError(f"The time limit must be a number of seconds above 0, not {self.time_limit!r}.")
        if self.effort not in (None, "fast", "good", "best"):
            raise InputError(f"The effort must be 'fast', 'good' or 'best', not {self.effort!r}.")
        if callable(self.metric) and self.higher_is_better is None:
            raise InputError("A metric that is a function needs higher_is_better=True or False.")

    @property
    def store(self) -> Store:
        return Store(self.cache)


def _check_whole(what: str, value: Any, least: int, most: float = math.inf) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{what} must be a whole number {span}, not {value!r}.")
