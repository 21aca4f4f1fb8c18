"""All that training may know of a table. The labels of the rows to predict are not in it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from lib.ensemble.folds import deal
from lib.ensemble.objective import Objective
from lib.store import digest
from lib.tables.metrics import Kind, Metric, metric_for
from lib.tables.schema import Schema
from lib.tables.target import Target
from lib.tables.typed import TypedTable


@dataclass(frozen=True, eq=False)
class Problem:
    table: TypedTable
    target: np.ndarray
    classes: list[Any]  # empty for regression
    metric: Metric
    folds: np.ndarray  # for each repeat, the fold in which each row is predicted
    queries: TypedTable | None = None  # further rows to predict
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
        """As the paper has it: each column is what its dtype says, and each class is dealt evenly
        to the folds.
        """
        schema, read = Schema.declared(features), Target.of(target, kind)
        scorer = metric_for(kind, metric).checked_on(read.values)
        assignment = deal(read.strata, folds, repeats, seed)
        return cls(schema.read(features), read.values, read.classes, scorer, assignment, schema.read(queries))

    @cached_property
    def fingerprint(self) -> str:
        """Names the rows and folds in saved results, which must go on being recognised."""
        queries = self.table.values[:0] if self.queries is None else self.queries.values
        rows = self.table.values, self.table.categorical, self.target, self.weights, queries
        return digest(rows, self.metric.name, len(self.classes), self.folds, self.in_time_order)

    @cached_property
    def key(self) -> str:
        """A hash of all that a fit can see."""
        tables = [self.table] if self.queries is None else [self.table, self.queries]
        strings = [[(cells.texts, cells.codes) for cells in table.strings.values()] for table in tables]
        return digest(self.fingerprint, strings)

    @property
    def objective(self) -> Objective:
        return Objective(self.metric, len(self.classes))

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

    def scorer(self, rows: np.ndarray) -> Metric:
        """The metric, with the weights of these rows."""
        return self.metric if self.weights is None else self.metric.weighted(self.weights[rows])

    def folds_needed(self, rows: float) -> int:
        """How many folds it takes to validate on so many rows."""
        return min(self.n_folds, int(np.ceil(rows / self.predicted_rows(0).sum())))
