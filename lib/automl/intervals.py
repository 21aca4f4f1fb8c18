"""Normalised conformal intervals: quantiles of the out-of-fold errors, each over its predicted size."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Self

import numpy as np

from lib.ensemble.fold_model import FoldModel
from lib.tables.errors import InputError
from lib.tables.metrics import METRICS
from lib.tables.typed import TypedTable

if TYPE_CHECKING:
    from lib.ensemble.problem import Problem

FOLDS, STEPS = 3, 1000
ROWS = (500, 15_000)  # bounds on the rows that `CELLS` allow
CELLS = 1_000_000
LEAST_SHARE = 0.002  # of the mean error. It is added to each expected size, so that none is 0
# Close to the gamma deviance, which measures relative error.
SIZE_METRIC = METRICS["tweedie"].at(1.95)
SIZE_MODEL: dict[str, str | int | float] = {
    "recipe": "native",
    "n_estimators": 100,
    "patience": 8,
    "learning_rate": 0.3,
    "num_leaves": 4,
    "extra_trees": True,  # random cuts give a smoother size, from so noisy a target
    "min_data_in_leaf": 30,
    "max_bin": 31,
}


@dataclass(frozen=True)
class Spread:
    models: list[bytes]  # of an error's size. They stay packed, so that a plain prediction never loads them
    least: float  # added to that size
    quantiles: list[float]  # of the errors divided by their sizes, at even steps from 0 to 1
    rows: int  # that those come from

    @classmethod
    def of(
        cls,
        problem: "Problem",
        rows: np.ndarray,
        predictions: np.ndarray,
        units: np.ndarray,
        seed: int,
        ends: float,
    ) -> Self | None:
        """From the out-of-fold `predictions` of `rows`. None if they are too few to split.

        `units` holds each row's group, or its time. No size is predicted by a model that saw its unit.
        """
        from lib.ensemble.fitting import Clock, fit_fold, forget_folds  # a saved model needs no trainer
        from lib.ensemble.space import Config

        rng = np.random.default_rng(seed)
        chosen = rng.permutation(len(rows))[: np.clip(CELLS // len(problem.table.sources), *ROWS)]
        rows, predictions = rows[chosen], predictions[chosen]
        distinct, ranks = np.unique(units[rows], return_inverse=True)
        if len(distinct) < 2:  # the validation rows are all of one group or time, so split them by row
            distinct = ranks = np.arange(len(rows))
        if len(distinct) < 2:
            return None
        if problem.in_time_order:  # the earliest of these blocks is only learned from
            folds = ranks * min(FOLDS + 1, len(distinct)) // len(distinct) - 1
        else:
            folds = rng.permutation(len(distinct))[ranks] % FOLDS
        errors = problem.target[rows] - predictions
        weights = None if problem.weights is None else problem.weights[rows]
        table = _with_predictions(problem.table.take(rows), predictions)
        sizes = replace(problem, table=table, target=np.abs(errors), metric=SIZE_METRIC)
        sizes = replace(sizes, folds=folds[None], weights=weights)
        config = Config("lgbm", SIZE_MODEL)
        fits = [fit_fold(sizes, config, fit, seed, Clock(ends=ends)) for fit in range(sizes.n_fits)]
        forget_folds()
        if any("failure" in each for each in fits):
            return None
        least, expected = LEAST_SHARE * float(np.abs(errors).mean()) or 1.0, np.zeros(len(rows))
        for fit, result in enumerate(fits):
            expected[folds == fit] = result["left_out"]
        scored = folds >= 0
        quantiles = np.quantile(
            (errors / (expected + least))[scored],
            np.linspace(0, 1, STEPS + 1),
            weights=None if weights is None else weights[scored],
            method="inverted_cdf",
        )
        models = [each["model"].dump() for each in fits[-1 if problem.in_time_order else 0 :]]
        return cls(models, least, quantiles.astype(np.float32).tolist(), int(scored.sum()))

    def multiples(self, level: float) -> tuple[float, float]:
        """How many expected sizes the two ends lie from the prediction."""
        if not isinstance(level, Real) or not 0 < level < 1:
            raise InputError(f"The interval's level must be between 0 and 1, as in 0.9, not {level!r}.")
        # A new error is as likely to fall in any of the rows + 1 gaps among the sorted ones.
        beyond = (1 - level) / 2 * (self.rows + 1)
        if beyond < 1 - 1e-9:
            raise InputError(
                f"An interval of {level:g} needs {math.ceil(2 / (1 - level) - 1 - 1e-9):,} validation rows, "
                f"and this model has {self.rows:,}. Ask for a lower level, or fit on more rows."
            )
        step, steps = (beyond - 0.5) / self.rows * (len(self.quantiles) - 1), range(len(self.quantiles))
        low, high = np.interp([step, steps[-1] - step], steps, self.quantiles)
        return low, high

    def bounds(self, table: TypedTable, predictions: np.ndarray, level: float) -> np.ndarray:
        """A low and a high end for each row."""
        table = _with_predictions(table, predictions)
        sizes = np.mean([model.predict(table) for model in self._loaded], axis=0) + self.least
        return predictions[:, None] + sizes[:, None] * self.multiples(level)

    @cached_property
    def _loaded(self) -> list[FoldModel]:
        return [FoldModel.load(each) for each in self.models]


def _with_predictions(table: TypedTable, predictions: np.ndarray) -> TypedTable:
    values = np.column_stack([table.values, np.arcsinh(predictions).astype(np.float32)])  # it cannot overflow
    return TypedTable(values, np.append(table.categorical, False), [*table.sources, ""])
