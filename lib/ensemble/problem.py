"""All that training may know of a table. The labels of the rows to predict are not in it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from lib.store import digest
from lib.tables.columns import Columns, codes_of, levels_of
from lib.tables.metrics import Kind, Metric, metric_for


@dataclass(frozen=True, eq=False)
class Problem:
    features: np.ndarray  # numbers and level codes
    categorical: np.ndarray
    target: np.ndarray
    classes: list[Any]  # empty for regression
    metric: Metric
    folds: np.ndarray  # for each repeat, the fold in which each row is predicted
    queries: np.ndarray  # further rows to predict
    weights: np.ndarray | None = None  # each above 0
    in_time_order: bool = False  # each fold then learns from the earlier ones alone, and fold -1 is earliest

    @classmethod
    def of(
        cls,
        features: pd.DataFrame,
        target: pd.Series,
        queries: pd.DataFrame,
        kind: Kind,
        metric: str,
        folds: int,
        repeats: int = 1,
        seed: int = 0,
    ) -> Self:
        scorer = metric_for(kind, metric)
        classes = [] if kind == "regression" else levels_of(target)
        _check_target(target, kind, scorer)
        encoded = encode_target(target, classes)
        assignment = assign_folds(encoded if classes else np.zeros(len(encoded)), folds, repeats, seed)
        columns = Columns.of(features)
        matrix = columns.encode(features)
        return cls(matrix, columns.categorical, encoded, classes, scorer, assignment, columns.encode(queries))

    @cached_property
    def fingerprint(self) -> str:
        rows = self.features, self.categorical, self.target, self.weights, self.queries
        return digest(rows, self.metric.name, len(self.classes), self.folds, self.in_time_order)

    @property
    def n_folds(self) -> int:
        return int(self.folds.max()) + 1

    @property
    def n_fits(self) -> int:
        return len(self.folds) * self.n_folds

    def predicted_rows(self, fit: int) -> np.ndarray:
        """A mask of the rows that one of the `n_fits` leaves out of its training."""
        repeat, fold = divmod(fit, self.n_folds)
        return self.folds[repeat] == fold

    def training_rows(self, fit: int) -> np.ndarray:
        repeat, fold = divmod(fit, self.n_folds)
        return self.folds[repeat] < fold if self.in_time_order else self.folds[repeat] != fold


def encode_target(target: pd.Series, classes: list[Any]) -> np.ndarray:
    return codes_of(target, classes) if classes else target.to_numpy(np.float64)


def assign_folds(strata: np.ndarray, folds: int, repeats: int, seed: int) -> np.ndarray:
    """Deal each stratum's shuffled rows out in turn, which also suits a class rarer than `folds`."""
    if not 2 <= folds <= len(strata) or repeats < 1:
        raise ValueError(f"{len(strata)} rows need 2 to {len(strata)} folds and at least 1 repeat.")
    rng = np.random.default_rng(seed)
    orders = [np.lexsort((rng.random(len(strata)), strata)) for _ in range(repeats)]
    return (np.argsort(orders, axis=1) % folds).astype(np.int32)


def _check_target(target: pd.Series, kind: Kind, metric: Metric) -> None:
    name = f"The target {target.name!r}"
    if unusable := int((target.isna() | target.isin([np.inf, -np.inf])).sum()):
        raise ValueError(f"{name} is blank or infinite in {unusable} rows.")
    if (values := target.nunique()) < 2:
        raise ValueError(f"{name} has one value in all training rows, so there is nothing to learn.")
    if kind == "binary" and values > 2:
        raise ValueError(f"{name} has {values} classes, but the task is binary.")
    if metric.log_target and target.min() < 0:
        raise ValueError(f"{name} has negative values, which {metric.name} cannot score.")
